/*
 * Feeds the state machine from the kernel. With tracepoints that is trace mode. Without them it has
 * the context-switch records and /proc, which any user may have of their own processes. The
 * functions follow those of a collector.
 */
#pragma once

#include "record/locks/exact/exact.h"
#include "record/locks/functions/selection.h"
#include "record/locks/trace/sites.h"
#include "record/locks/trace/tracepoints.h"

#define STACK_COPY_BYTES (8 * 1024)

struct capture;

/* All of it is borrowed. */
struct capture_setup {
    struct session *session;
    struct ledger *ledger;
    const struct selection *selection;
    const struct lock_tracepoints *tracepoints; /* or NULL */
    const struct exact *exact;                  /* or NULL */
    bool fed; /* by a source that sees every waking, so it opens no events itself */
};

struct capture *capture_create(const struct capture_setup *setup);
void capture_destroy(struct capture *capture);

/* Before the start. Returns the measures of manners, wakers and threads that it will have. */
uint32_t capture_prepare(struct capture *capture);
MUST_CHECK struct error *capture_start(struct capture *capture);
void capture_tick(struct capture *capture, uint64_t time_ns);
void capture_pause(struct capture *capture, bool paused, uint64_t time_ns);
/* After exact_finish(). */
void capture_end_segment(struct capture *capture, uint64_t time_ns);
void capture_begin_segment(struct capture *capture);
void capture_finish(struct capture *capture, uint64_t time_ns);

/* For a source that feeds it. */
struct wait_machine *capture_machine(struct capture *capture);
struct sites *capture_sites(struct capture *capture);
/* False for a thread that is of no interest, and during a pause. */
bool capture_task(struct capture *capture, uint32_t pid, uint32_t tid, struct task *task);
/* As sites_unwind_user(). */
uint32_t capture_unwind(struct capture *capture, const struct raw_stack *stack);
/* As kernel_frames_stack(); 0 if the recording is to have no kernel frames. */
uint32_t capture_kernel_stack(struct capture *capture, struct bytes frames);
void capture_on_lost(struct capture *capture, uint64_t count);
