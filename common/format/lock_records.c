#include "common/format/lock_records.h"

/* clang-format off */
#define KEY_FIELDS(R) FIELD(R, key.reason), FIELD(R, key.lock), FIELD(R, key.function), \
    FIELD(R, key.thread), FIELD(R, key.stack)
#define DURATION_FIELDS(R) FIELD(R, times.wait_ns), FIELD(R, times.spin_ns), \
    FIELD(R, times.runqueue_ns)
#define MANNER_FIELDS(R) FIELD(R, manner.entry), FIELD(R, manner.timeout), \
    FIELD(R, manner.kernel_stack), FIELD(R, manner.syscall)
#define WAKER_FIELDS(R) FIELD(R, waker.kind), FIELD(R, waker.thread), FIELD(R, waker.stack), \
    FIELD(R, waker.pid), FIELD(R, waker.name)

#define R struct lock_capture_record
const struct schema lock_capture_schema = SCHEMA(RECORD_LOCK_CAPTURE, R,
    FIELD(R, mode), FIELD(R, measures), FIELD(R, long_wait_ns), FIELD(R, lost_events));
#undef R

#define R struct lock_record
const struct schema lock_schema = SCHEMA(RECORD_LOCK, R,
    FIELD(R, id), FIELD(R, kind), FIELD(R, pid), FIELD(R, address), FIELD(R, name),
    FIELD(R, first_stack), FIELD(R, life));
#undef R

#define R struct lock_function_record
const struct schema lock_function_schema = SCHEMA(RECORD_LOCK_FUNCTION, R,
    FIELD(R, id), FIELD(R, name), FIELD(R, probed));
#undef R

#define R struct waker_share
static const struct schema waker_share_schema = SCHEMA(0, R,
    WAKER_FIELDS(R), FIELD(R, count), FIELD(R, wait_ns));
#undef R

#define R struct wait_tally
static const struct schema wait_tally_schema = SCHEMA(0, R,
    KEY_FIELDS(R), FIELD(R, count), DURATION_FIELDS(R), FIELD(R, longest_ns),
    LIST_FIELD(R, histogram, u64_schema), MANNER_FIELDS(R),
    LIST_FIELD(R, wakers, waker_share_schema), FIELD(R, folded_locks));
#undef R

#define R struct blame_tally
static const struct schema blame_tally_schema = SCHEMA(0, R,
    FIELD(R, lock), FIELD(R, thread), FIELD(R, stack), FIELD(R, blame_ns), FIELD(R, waiter_stack));
#undef R

#define R struct use_tally
static const struct schema use_tally_schema = SCHEMA(0, R,
    FIELD(R, lock), FIELD(R, thread), FIELD(R, acquisitions), FIELD(R, hold_ns));
#undef R

#define R struct call_tally
static const struct schema call_tally_schema = SCHEMA(0, R,
    FIELD(R, function), FIELD(R, thread), FIELD(R, stack), FIELD(R, calls),
    MEASURE_FIELD(R, time_ns));
#undef R

#define R struct thread_span
static const struct schema thread_span_schema = SCHEMA(0, R,
    FIELD(R, thread), TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), FIELD(R, running_ns),
    FIELD(R, switches), FIELD(R, preemptions), FIELD(R, migrations), FIELD(R, began),
    FIELD(R, ended));
#undef R

#define R struct wait_interval_record
const struct schema wait_interval_schema = SCHEMA(RECORD_WAIT_INTERVAL, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), LIST_FIELD(R, waits, wait_tally_schema),
    LIST_FIELD(R, blames, blame_tally_schema), LIST_FIELD(R, uses, use_tally_schema),
    LIST_FIELD(R, calls, call_tally_schema), LIST_FIELD(R, spans, thread_span_schema));
#undef R

#define R struct wake
static const struct schema wake_schema = SCHEMA(0, R,
    MEASURE_FIELD(R, after_ns), FIELD(R, thread), FIELD(R, stack), FIELD(R, blame_ns));
#undef R

#define R struct long_wait
static const struct schema long_wait_schema = SCHEMA(0, R,
    KEY_FIELDS(R), TIME_FIELD(R, start_ns), DURATION_FIELDS(R), FIELD(R, open),
    LIST_FIELD(R, wakes, wake_schema), MANNER_FIELDS(R), WAKER_FIELDS(R));
#undef R

#define R struct long_waits_record
const struct schema long_waits_schema = SCHEMA(RECORD_LONG_WAITS, R,
    LIST_FIELD(R, waits, long_wait_schema));
#undef R

#define R struct deadlocked_thread
static const struct schema deadlocked_thread_schema = SCHEMA(0, R,
    FIELD(R, thread), FIELD(R, lock), FIELD(R, stack));
#undef R

#define R struct deadlock_record
const struct schema deadlock_schema = SCHEMA(RECORD_DEADLOCK, R,
    TIME_FIELD(R, time_ns), LIST_FIELD(R, threads, deadlocked_thread_schema));
#undef R

#define R struct hidden_locks_record
const struct schema hidden_locks_schema = SCHEMA(RECORD_HIDDEN_LOCKS, R,
    FIELD(R, pid), FIELD(R, runtime));
#undef R
/* clang-format on */
