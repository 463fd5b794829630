/* All time off the CPU, by reason, call site and thread, as far as the profile's filters leave it.
 */
#pragma once

#include "common/locks/catalog.h"
#include "common/locks/site_costs.h"

/* Threads of one name and process that woke from one function are one waker. */
struct waker_cost {
    uint32_t place;
    struct waker waker; /* the first of them */
    uint64_t wait_ns;
};

struct off_cpu_sum {
    uint32_t thread; /* 0 in the totals */
    enum wait_reason reason;
    uint64_t count;
    uint64_t wait_ns;
};

/* The waits of one reason, role, system call and site. */
struct wait_place {
    enum wait_reason reason;
    const char *syscall; /* or NULL */
    bool faults;
    /* These three are of the longest wait or tally. */
    enum role_evidence evidence;
    uint32_t kernel_stack;
    uint64_t most_ns;
    LIST(struct waker_cost) wakers; /* from the costliest */
};

/* Spinning is left out, and the part of any wait spent ready to run goes under WAIT_RUNQUEUE. */
struct off_cpu {
    struct lock_catalog catalog;
    uint64_t wait_ns;                  /* with what --focus and --ignore hide: 100% */
    uint64_t role_ns[WAIT_ROLE_COUNT]; /* of what is shown, without the run queue */
    VECTOR(struct wait_place) places;
    VECTOR(struct waker_cost) wakers;
    /* Each from the costliest. */
    VECTOR(struct off_cpu_sum) reasons, threads;
    struct site_costs sites; /* one for each place, which is its group */
};

/* An ERROR_NO_DATA if waits were not recorded. It needs off_cpu_deinit() even then. */
MUST_CHECK struct error *off_cpu_init(struct off_cpu *off_cpu, const struct query *query);
void off_cpu_deinit(struct off_cpu *off_cpu);
#define AUTO_OFF_CPU CLEANUP(off_cpu_deinit)
