/* Where each thread's wall time went. */
#pragma once

#include "common/locks/wait_pass.h"

/* Where `is_whole`, running, queuing and the roles add up to the life exactly. */
struct thread_time {
    bool is_whole; /* its life was watched, and no filter hides some of its waits */
    uint64_t life_ns, running_ns;
    uint64_t runqueue_ns;
    uint64_t asleep_ns[WAIT_ROLE_COUNT];
    uint64_t switches, preemptions, migrations;
};

/* One for each thread of the profile, for the caller to free. Those not selected stay zeroed. */
NEVER_NULL struct thread_time *thread_times_create(const struct lock_catalog *catalog);

/* Leaves `is_whole` as it is. */
void thread_time_add(struct thread_time *sum, const struct thread_time *time);
uint64_t thread_time_off_cpu_ns(const struct thread_time *time);

/* The part of the waits that has their role: neither spinning, nor queuing for a CPU. */
static inline uint64_t waits_asleep_ns(const struct seen_waits *waits)
{
    const struct wait_times *times = &waits->times;
    return waits->key.reason == WAIT_RUNQUEUE
               ? 0
               : times->wait_ns - times->spin_ns - times->runqueue_ns;
}
