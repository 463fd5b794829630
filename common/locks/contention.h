/* What each lock cost, who waited and who is to blame, as far as the profile's filters leave it. */
#pragma once

#include "common/locks/histogram.h"
#include "common/locks/site_costs.h"

/* Any of the numbers may be NOT_MEASURED, but for times.wait_ns and open_waits. */
struct lock_cost {
    uint32_t lock;      /* in the catalog; of a group, its costliest */
    bool idle;          /* or a dependency: it is not ranked */
    uint64_t instances; /* locks; at most so many, where the recorder folded them */
    uint64_t acquisitions;
    uint64_t contended;
    uint64_t open_waits;
    struct wait_times times;
    uint64_t p50_ns, p99_ns, longest_ns;
    uint64_t hold_ns;
    uint64_t hold_at_least_ns; /* in its place, where only some holds were seen */
    uint64_t blame_ns;         /* the part of the wait that some holder is known to have caused */
    struct histogram histogram;
    LIST(struct site_cost) waiters, holders; /* from the costliest */
};

typedef VECTOR(struct lock_cost) lock_cost_vector;

struct function_cost {
    uint32_t function; /* in the catalog */
    uint64_t calls;    /* may be NOT_MEASURED */
    uint64_t waits;    /* the same */
    uint64_t wait_ns;  /* the same; for a probed function, all the time in it */
};

struct thread_cost {
    uint32_t thread;
    uint64_t acquisitions; /* may be NOT_MEASURED */
    uint64_t contended;
    uint64_t wait_ns;
    uint64_t idle_ns; /* on the idle locks */
};

/* Each list runs from the costliest, and the locks end with the idle ones. */
struct contention {
    struct lock_catalog catalog;
    uint64_t wait_ns;    /* for all but the idle ones, with what --focus and --ignore hide: 100% */
    uint64_t unknown_ns; /* the part of that whose role is unknown */
    uint64_t idle_ns;
    lock_cost_vector locks, groups;
    VECTOR(struct function_cost) functions;
    VECTOR(struct thread_cost) threads;
    VECTOR(struct deadlock_record) deadlocks;
    struct site_costs waiters, holders; /* grouped by lock */
    struct site_costs group_waiters, group_holders;
    struct site_costs probed_calls; /* grouped by function */
    struct arena arena;
};

/* An ERROR_NO_DATA if locks were not recorded; none if there just was no contention. */
MUST_CHECK struct error *contention_init(struct contention *contention, const struct query *query);
/* Also after a failure. */
void contention_deinit(struct contention *contention);
#define AUTO_CONTENTION CLEANUP(contention_deinit)
