/*
 * One pass over a profile's lock records, in constant memory, with the ids of the profile and its
 * catalog. --time cuts a long wait to size, and takes its share of an interval's tallies.
 */
#pragma once

#include "common/locks/catalog.h"
#include "common/locks/roles.h"
#include "common/query/filter.h"

/* One long wait, or a tally of short ones. */
struct seen_waits {
    const struct input *input;
    struct wait_key key;
    enum selection selection; /* by the filters on threads and stacks, for the visitor to apply */
    enum wait_role role;      /* the same under every filter. Its runqueue_ns has no role */
    enum role_evidence evidence;
    uint32_t group; /* in the catalog; 0 if it is neither for a lock nor contention */
    bool contends;  /* for a lock, as far as is known: it counts for --weight lock */
    struct wait_manner manner;
    LIST(struct waker_share) wakers; /* their times add up to times.wait_ns, but for rounding */
    uint64_t count;
    struct wait_times times; /* the parts never exceed the whole */
    uint64_t longest_ns;

    const struct long_wait *single; /* as stored, with the file's ids; NULL for a tally */
    uint64_t start_ns,
        span_ns; /* of the single wait or the tally's interval, as cut; on the axis */
    const struct wait_tally *tally; /* as stored; NULL for a single wait */
    double share;                   /* of the stored figures that lies within --time */
};

/* Each function is optional. All but the waits are given only for the selected threads. */
struct wait_visitor {
    void (*waits)(void *context, const struct seen_waits *waits);
    void (*blame)(void *context, const struct blame_tally *blame);
    void (*use)(void *context, const struct use_tally *use);
    void (*calls)(void *context, const struct call_tally *calls);
    void (*deadlock)(void *context, const struct deadlock_record *deadlock);
    /* On the time axis, and cut to --time with its figures in proportion. */
    void (*span)(void *context, const struct thread_span *span);
};

void wait_pass(const struct lock_catalog *catalog, const struct wait_visitor *visitor,
               void *context);

/* All of the time and all threads. While the catalog is being made, they have no roles yet. */
void wait_pass_unfiltered(const struct lock_catalog *catalog, const struct wait_visitor *visitor,
                          void *context);

static inline uint64_t share_of(uint64_t whole, double share)
{
    return share >= 1 ? whole : (uint64_t)((double)whole * share + 0.5);
}
