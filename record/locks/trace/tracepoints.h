/* The kernel's tracepoints that trace mode needs, and whether this user may have them. */
#pragma once

#include "common/tracing/tracefs.h"

#include <linux/perf_event.h>

enum lock_tracepoint {
    TRACE_FUTEX_ENTER,
    TRACE_FUTEX_EXIT,
    TRACE_SWITCH,
    TRACE_WAKING,
    LOCK_TRACEPOINT_COUNT
};

/* The indexes of their fields. */
/* clang-format off */
enum { ENTER_ADDRESS, ENTER_OPERATION, ENTER_VALUE, ENTER_TIMEOUT };
enum { EXIT_RESULT };
enum { SWITCH_TID, SWITCH_STATE };
enum { WAKING_TID };
/* clang-format on */

struct lock_tracepoints {
    struct tracepoint points[LOCK_TRACEPOINT_COUNT];
    /* Closing a tracepoint's last event is slow, so the one that proved the right is kept. */
    int trial_fd;
};

/* An error says why trace mode is not possible, and how to make it so. */
MUST_CHECK struct error *lock_tracepoints_init(struct lock_tracepoints *tracepoints);
/* Accepts one that failed. */
void lock_tracepoints_deinit(struct lock_tracepoints *tracepoints);

/* Every tracepoint's record has them after its 16-bit type. */
static inline uint8_t tracepoint_flags(struct bytes record)
{
    return record.size > 2 ? record.data[2] : 0;
}

/* Samples every hit, with its fields and without the kernel's frames. */
struct perf_event_attr tracepoint_attr(const struct tracepoint *tracepoint);
