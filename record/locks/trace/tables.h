/* The state machine's memory: the threads, and the futex words that they have slept on. */
#pragma once

#include "common/base/clock.h"
#include "record/locks/trace/machine.h"
#include "record/locks/trace/queuing.h"

#include <sys/queue.h>

#define USES_PER_THREAD 8

struct futex_word {
    uint64_t key;
    bool identified;
    struct wait_site site; /* the latest of any thread, without its stack */
    LIST_HEAD(, traced_thread) sleepers;
    uint32_t sleeper_count;
    uint64_t
        held_since_ns;  /* when the first thread fell asleep on it since the last release; or 0 */
    uint64_t blamed_ns; /* when its sleepers last blamed a holder */
};

/* A thread's latest dealings with a futex word. */
struct futex_use {
    uint64_t address;
    uint32_t wait_stack, wait_function, release_stack;
    uint64_t acquired_ns; /* 0 unless it has waited for the lock, and not yet released it */
};

/* One stay off the CPU, or a run of futex waits for one lock. */
struct pending_wait {
    enum {
        PHASE_NONE,
        PHASE_OFF_CPU,  /* it ends when the thread runs again */
        PHASE_IN_CALL,  /* in a futex wait */
        PHASE_RETURNED, /* from one; another may continue it */
    } phase;
    struct futex_call call;
    struct wait_site site;
    bool has_site;
    bool presumed, doubted;
    bool interrupted;      /* its last call was, by a signal that may be ending the thread */
    uint64_t site_seen_ns; /* of a site that was observed from outside */
    uint64_t start_ns, end_ns;
    uint64_t earlier_ns; /* how long it lasted in earlier segments */
    uint64_t retried_ns; /* when a call continued it, until that leaves the CPU or returns; or 0 */
    uint64_t asleep_ns, runqueue_ns;
    uint64_t unseen_ns; /* the part of asleep_ns whose waking was not seen */
    bool slept, timed_out;
    struct waker waker;   /* of its last sleep */
    uint64_t woken_ns;    /* or 0 */
    uint64_t unblamed_ns; /* of that sleep, where the waker released no futex that we know */
};

struct owed_blame {
    uint32_t waiting_thread, waiter_stack;
    uint64_t blame_ns;
};

/* A futex wake in progress. Its stack comes only when it wakes someone. */
struct pending_release {
    uint64_t address; /* 0 if there is none */
    struct lock_ref lock;
    VECTOR(struct owed_blame) owed;
    uint32_t stack;
};

/* A FUTEX_LOCK_PI that could never succeed, after which glibc sleeps on a word of its stack. */
struct refused_lock {
    struct futex_call call; /* its address is 0 if there is none */
    uint64_t time_ns;
    uint64_t parking_address; /* that word; 0 until the sleep begins */
};

struct traced_thread {
    struct task task;
    enum {
        THREAD_RUNNING,
        THREAD_ASLEEP,
        THREAD_RUNNABLE
    } state;
    uint64_t since_ns;
    uint64_t early_waking_ns; /* of a waking that came while it was still on the CPU */
    struct waker early_waker;
    uint32_t parent_pid; /* of a process that was seen to start */
    uint32_t cpu;        /* where it last ran, plus 1; or 0 */
    bool has_run;        /* since its queuing was told */
    bool exited;
    uint32_t batch; /* of the sums that are awaited, while it only seems to be running; or 0 */
    struct thread_span span; /* what the sink has not had yet */
    struct queuing queuing;
    struct pending_wait wait;
    struct pending_release release;
    struct refused_lock refused;
    struct wait_site next_site;

    struct futex_word *sleeps_on;
    LIST_ENTRY(traced_thread) link;
    uint64_t blamed_until_ns;

    struct futex_use uses[USES_PER_THREAD];
    uint32_t next_use;
};

/* Zeroed tables are empty. Threads never move. A word without sleepers may go when one is added. */
struct machine_tables {
    VECTOR(struct traced_thread *) threads;
    struct id_map thread_by_tid;
    VECTOR(struct futex_word *) words;
    struct id_map word_by_key;
    size_t kept_words; /* when words were last forgotten */
};

void tables_deinit(struct machine_tables *tables);

struct traced_thread *tables_find_thread(const struct machine_tables *tables, uint32_t tid);
NEVER_NULL struct traced_thread *tables_add_thread(struct machine_tables *tables, struct task task);
/* The last thread takes its place in the vector. */
void tables_remove_thread(struct machine_tables *tables, struct traced_thread *thread);

struct futex_word *tables_find_word(const struct machine_tables *tables, uint32_t pid,
                                    uint64_t address);
NEVER_NULL struct futex_word *tables_word(struct machine_tables *tables, uint32_t pid,
                                          uint64_t address);

void thread_join_sleepers(struct traced_thread *thread, struct futex_word *word, uint64_t time_ns);
void thread_leave_sleepers(struct traced_thread *thread);

struct futex_use *thread_find_use(struct traced_thread *thread, uint64_t address);
/* Makes room by forgetting another. */
NEVER_NULL struct futex_use *thread_use(struct traced_thread *thread, uint64_t address);
