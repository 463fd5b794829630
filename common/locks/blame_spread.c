#include "common/locks/blame_spread.h"

struct whole_lock {
    uint64_t wait_ns, blame_ns;
    double scale; /* from its blame to what --time lacks of that */
};

struct whole_run {
    struct whole_lock *locks;
    struct site_costs holders;
};

static void on_waits(void *context, const struct seen_waits *waits)
{
    struct whole_run *run = context;
    if (waits->group)
        run->locks[waits->key.lock].wait_ns += waits->times.wait_ns;
}

static void on_blame(void *context, const struct blame_tally *blame)
{
    struct whole_run *run = context;
    run->locks[blame->lock].blame_ns += blame->blame_ns;
    site_costs_add(&run->holders,
                   (struct site_cost){blame->lock, 0, blame->stack, 0, blame->blame_ns});
}

/* A window that has half of the blame to be expected speaks for itself. */
static double missing_scale(const struct whole_lock *whole, const struct lock_cost *lock)
{
    if (!whole->wait_ns || !whole->blame_ns)
        return 0;
    const uint64_t expected_ns =
        share_of(lock->times.wait_ns, (double)whole->blame_ns / (double)whole->wait_ns);
    return lock->blame_ns < expected_ns / 2
               ? (double)(expected_ns - lock->blame_ns) / (double)whole->blame_ns
               : 0;
}

void spread_missing_blame(struct contention *contention)
{
    AUTO_FREE struct whole_lock *locks = NEW_ARRAY(struct whole_lock, contention->locks.count);
    struct whole_run run = {locks};
    wait_pass_unfiltered(&contention->catalog, &(struct wait_visitor){on_waits, on_blame}, &run);
    for (size_t i = 0; i < contention->locks.count; i++)
        locks[i].scale = missing_scale(&locks[i], &contention->locks.items[i]);
    VECTOR_EACH (holder, &run.holders.sites) {
        holder->time_ns = share_of(holder->time_ns, locks[holder->group].scale);
        contention->locks.items[holder->group].blame_ns += holder->time_ns;
        if (holder->time_ns)
            site_costs_add(&contention->holders, *holder);
    }
    site_costs_deinit(&run.holders);
}
