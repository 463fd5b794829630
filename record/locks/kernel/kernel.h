/*
 * Trace mode through BPF: another source of events for the state machine of record/locks/trace. It
 * sees every waker, and costs less. The functions follow those of a collector.
 */
#pragma once

#include "record/bpf/roster.h"
#include "record/locks/trace/capture.h"

struct kernel_capture;

/* An error says why tracepoints must serve instead, and what would change that. */
MUST_CHECK struct error *kernel_capture_create(const struct roster *roster,
                                               struct kernel_capture **kernel);
void kernel_capture_destroy(struct kernel_capture *kernel);

/* These three come just before the same calls of the capture that it feeds. */
MUST_CHECK struct error *kernel_capture_start(struct kernel_capture *kernel,
                                              struct session *session, struct capture *capture);
void kernel_capture_pause(struct kernel_capture *kernel, bool paused, uint64_t time_ns);
void kernel_capture_end_segment(struct kernel_capture *kernel, uint64_t time_ns);
void kernel_capture_begin_segment(struct kernel_capture *kernel, uint64_t time_ns);
void kernel_capture_finish(struct kernel_capture *kernel, uint64_t time_ns);

void kernel_capture_tick(struct kernel_capture *kernel, uint64_t time_ns);
void kernel_capture_wind_down(struct kernel_capture *kernel, bool events_go_on);
