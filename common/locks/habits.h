/*
 * A habit is all the waits of one stack and reason, for one global or for any other locks of one
 * kind. Roles are judged habit by habit, on the whole recording, whatever the filters.
 */
#pragma once

#include "common/locks/runtimes.h"
#include "common/locks/wait_pass.h"

struct habit {
    struct habit_key key;
    uint32_t path; /* among the call_paths */
    bool is_cut;   /* its stack lacks the outer frames, and so any loop that it may stand in */
    /* If its threads rest elsewhere in a loop: how often, and the path of that loop's work. */
    uint64_t rounds;
    uint32_t work;
    struct runtime_sign sign;
    uint64_t count, open_count;
    uint64_t wait_ns, runqueue_ns;
    uint64_t from_ns, to_ns; /* between which they all lie */
    uint64_t longest_run_ns; /* of the inputs that have it */
    uint32_t thread_count;
    bool of_main_thread;
    const char *syscall; /* of the first that has one; or NULL */
    bool faults;

    /* What ended them, each in ns of wait_ns. They leave what has an unknown waker. */
    uint64_t open_ns;
    uint64_t timer_ns;
    uint64_t disk_ns;
    uint64_t outside_ns; /* the network, the kernel, or a process that was not recorded */
    uint64_t peer_ns;    /* threads that wait in the same way themselves */
    uint64_t other_ns;   /* other threads */
    uint64_t ending_ns;  /* of those two: threads that were ending */
    uint64_t fed_ns;     /* of peer_ns: from deep in their work, as one submits a task */

    enum role_evidence evidence;
    uint32_t site; /* a location */
    uint32_t group;
};

/* One thread's part in a habit. */
struct habit_member {
    uint32_t thread;
    uint32_t habit;
    uint64_t count;
    uint64_t wait_ns;
};

/* The part of a habit that one thread ended from one stack. Either may be 0. */
struct habit_waker {
    uint32_t habit;
    uint32_t thread;
    uint32_t stack;
    uint64_t wait_ns;
    uint64_t first_ns; /* about when it first did */
};

struct thread_facts {
    uint64_t queued_ns; /* after being preempted */
    uint64_t end_ns;    /* 0 unless it was seen to end */
    bool signals;       /* it was counted signalling or posting */
};

/* One lock's part in a habit. */
struct habit_lock {
    uint32_t lock;
    uint32_t habit;
    uint64_t wait_ns;
    uint64_t from_ns, to_ns;
};

struct habits {
    VECTOR(struct habit) habits;
    VECTOR(struct habit_member) members; /* by thread, and then from the most frequent */
    VECTOR(struct habit_waker) wakers;
    VECTOR(struct habit_lock) locks; /* by lock, and then from the costliest */
    struct thread_facts *threads;
    bool signals_are_counted;
};

/* Also numbers them in the catalog. */
void habits_gather(struct habits *habits, struct lock_catalog *catalog);
void habits_deinit(struct habits *habits);

static inline bool habit_has_lock(const struct habit *habit)
{
    return habit->key.reason == WAIT_LOCK || habit->key.reason == WAIT_COND;
}
