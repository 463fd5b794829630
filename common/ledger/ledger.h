/*
 * Sums what any mode of lock capture saw, and writes it as lock records. Its memory and its rate of
 * output are bounded: rare locks fold into one of each kind, and totals are always kept. Thread and
 * stack ids are the tracker's; times are the recording's.
 */
#pragma once

#include "common/format/lock_records.h"
#include "common/stacks/tracker.h"

struct ledger;

/* A lock in the address space that its process has now. Address 0 is no lock. */
struct lock_ref {
    uint32_t pid;
    enum lock_kind kind; /* a LOCK_FUTEX takes the kind that any other use of the address gives */
    uint64_t address;    /* of the object, not of a futex word inside it */
    uint32_t life;       /* any number that differs for each lock that has the address in turn */
    const char *name;    /* if a runtime tells it; it must last as long as the ledger writes */
};

/* Stands for the locks that a mode could not tell apart. */
#define LOCK_ADDRESS_OTHER UINT64_MAX

/* One wait, from request to acquisition. No two of a thread's waits may overlap. */
struct ledger_wait {
    enum wait_reason reason;
    struct lock_ref lock;
    uint32_t function; /* from ledger_function(); or 0 */
    uint32_t thread;
    uint32_t stack;
    uint64_t start_ns;
    struct wait_times times;
    bool open;
    const struct wake *wakes; /* their blame_ns is booked too */
    size_t wake_count;
    struct wait_manner manner; /* its string and the waker's are copied, and may be NULL */
    struct waker waker;
    uint32_t pid, tid; /* of the thread, for those who amend the wait; or 0 */
};

struct ledger_blame {
    struct lock_ref lock;
    uint32_t waiting_thread, waiter_stack; /* either may be 0 */
    uint32_t holder_stack;
    uint64_t blame_ns;
};

struct ledger_deadlocked {
    uint32_t thread;
    uint32_t stack;
    struct lock_ref waits_for; /* held by the next in the cycle */
};

/* Hears of `count` waits that have ended, as ledger_add_waits() does; of none, if one goes on. */
struct wait_observer {
    void *context;
    void (*observe)(void *context, const struct ledger_wait *wait, uint64_t count,
                    uint64_t longest_ns);
};

struct ledger *ledger_create(struct writer *writer, struct tracker *tracker);
/* Writes nothing. */
void ledger_destroy(struct ledger *ledger);

/* Says what is being captured: before anything else, and again if that changes. */
void ledger_describe(struct ledger *ledger, enum lock_mode mode, uint32_t measures);
void ledger_add_lost(struct ledger *ledger, uint64_t events);
/* The id of a function by name, defined at its first use. */
uint32_t ledger_function(struct ledger *ledger, const char *name, bool probed);

void ledger_add_wait(struct ledger *ledger, const struct ledger_wait *wait);
/*
 * Several short waits that were summed elsewhere, or estimated from samples. `sum` has their total
 * times, and their one manner and waker; its start and wakes are not used. `buckets` has
 * WAIT_BUCKET_COUNT counts, or is NULL if their lengths are unknown.
 */
void ledger_add_waits(struct ledger *ledger, const struct ledger_wait *sum, uint64_t count,
                      uint64_t longest_ns, const uint64_t *buckets);
/* Blame that was not given with a wait. */
void ledger_add_blame(struct ledger *ledger, const struct ledger_blame *blame);
/* `stack` only serves to name the lock's first user, and may be 0. */
void ledger_add_use(struct ledger *ledger, struct lock_ref lock, uint32_t thread, uint32_t stack,
                    uint64_t acquisitions, uint64_t hold_ns);
/* Where time_ns is NOT_MEASURED, the function's time is shown as unknown. */
void ledger_add_calls(struct ledger *ledger, struct call_tally calls);
/* A thread's spans must come in order. Those that touch are joined. */
void ledger_add_span(struct ledger *ledger, const struct thread_span *span);
/* Says that a process has such a runtime. Repeats are dropped. */
void ledger_add_hidden_locks(struct ledger *ledger, uint32_t pid, const char *runtime);
/* Once for each cycle. The threads' open waits are added like any others. */
void ledger_add_deadlock(struct ledger *ledger, uint64_t time_ns,
                         const struct ledger_deadlocked *threads, size_t count);

/* Writes an interval when one is due. */
void ledger_tick(struct ledger *ledger, uint64_t time_ns);
/* Writes all that is pending. */
void ledger_flush(struct ledger *ledger, uint64_t time_ns);
/* After a flush, in the next segment. The ids of functions stay what they were. */
void ledger_begin_segment(struct ledger *ledger);
void ledger_observe(struct ledger *ledger, struct wait_observer observer);
