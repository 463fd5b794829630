#include "common/locks/wait_costs.h"

#include "common/profile/passes.h"

struct collection {
    struct stack_costs *costs;
    const struct profile *profile;
};

uint64_t wait_cost_ns(const struct seen_waits *waits, enum weight weight)
{
    if (weight == WEIGHT_LOCK)
        return waits->contends ? waits->times.wait_ns : 0;
    return waits->times.wait_ns - waits->times.spin_ns;
}

static void add_waits(void *context, const struct seen_waits *waits)
{
    const struct collection *collection = context;
    const uint64_t cost_ns = wait_cost_ns(waits, collection->costs->weight);
    if (cost_ns && waits->selection != SELECTION_OUT)
        stack_costs_add(collection->costs, collection->profile,
                        waits->key.stack ? waits->key.stack : STACK_TRUNCATED,
                        (struct cost){waits->count, cost_ns});
}

struct error *explain_blind_capture(const struct lock_catalog *catalog)
{
    const struct profile *profile = catalog->profile;
    const char *obstacle = profile_note(profile, "locks-not-preloaded");
    if (obstacle && catalog->functions.count == 1)
        return error_no_data("%s", obstacle);
    if (!(catalog->measures & MEASURES_LOCKS) && catalog->locks.count == 1 &&
        !profile_has_records(profile, RECORD_DEADLOCK))
        return error_no_data(
            "the recording shows when threads waited ('kreport waits'), but not for "
            "which lock. Attach as root, or launch with 'krecord --locks=exact'");
    return NULL;
}

struct error *wait_costs_collect(struct stack_costs *costs, const struct profile *profile,
                                 enum weight weight)
{
    stack_costs_init(costs, profile);
    costs->weight = weight;
    costs->is_time = true;
    AUTO_LOCK_CATALOG struct lock_catalog catalog;
    TRY(lock_catalog_init(&catalog, profile));
    wait_pass(&catalog, &(struct wait_visitor){.waits = add_waits},
              &(struct collection){costs, profile});
    if (costs->shown.weight)
        return NULL;
    TRY(explain_blind_capture(&catalog));
    if (filter_narrows(profile) || costs->base.weight)
        return filter_explain_empty(profile, weight == WEIGHT_LOCK ? "lock waits" : "waits");
    return error_no_data(weight == WEIGHT_LOCK
                             ? "no thread waited for a lock in this recording. --weight wait shows "
                               "all time off the CPU"
                             : "no thread waited in this recording");
}
