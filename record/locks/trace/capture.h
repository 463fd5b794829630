/*
 * Feeds the state machine from the kernel. With tracepoints that is trace mode. Without them it has
 * the context-switch records and /proc, which any user may have of their own processes. The
 * functions follow those of a collector.
 */
#pragma once

#include "record/locks/exact/exact.h"
#include "record/locks/functions/selection.h"
#include "record/locks/trace/tracepoints.h"

struct capture;

/* All of it is borrowed. */
struct capture_setup {
    struct session *session;
    struct ledger *ledger;
    const struct selection *selection;
    const struct lock_tracepoints *tracepoints; /* or NULL */
    const struct exact *exact;                  /* or NULL */
};

struct capture *capture_create(const struct capture_setup *setup);
void capture_destroy(struct capture *capture);

/* Before the start. Returns the measures of manners, wakers and threads that it will have. */
uint32_t capture_prepare(struct capture *capture);
MUST_CHECK struct error *capture_start(struct capture *capture);
void capture_tick(struct capture *capture, uint64_t time_ns);
void capture_pause(struct capture *capture, bool paused, uint64_t time_ns);
/* After exact_finish(). */
void capture_finish(struct capture *capture, uint64_t time_ns);
