#include "report/diff/time_aspects.h"

#include "common/locks/thread_times.h"
#include "common/view/runs.h"
#include "report/diff/other_work.h"

/* A clock is exact, but the shorter a run, the more of it is the scheduler's whim. */
#define WALL_EVENT_NS (20 * NS_PER_US)
/* One wait of seconds is more evidence than one of microseconds: it counts as many of these. */
#define LONGEST_WAIT_EVENT_NS (10 * NS_PER_MS)

struct error *load_wall(const struct query *query, UNUSED const struct query *other,
                        struct side *side)
{
    if (!run_is_timed(query))
        return error_no_data("its length is not that of a command's run. Launch the command with "
                             "krecord, and let it end by itself");
    if (run_is_narrowed(query))
        return error_no_data("wall time has no thread, CPU or stack to be filtered by. Compare "
                             "--by wait, or leave the filters out");
    const double wall_ns = run_wall_ns(query);
    side->unit = WALL_EVENT_NS;
    side->foreign = fmin(other_work_delay_ns(query), wall_ns);
    side_add(side, (struct item){"Wall time", "", "", wall_ns, wall_ns / side->unit});
    return NULL;
}

struct wait_sum {
    double asleep_ns;
    double squares; /* of the single waits' lengths */
};

struct wait_sums_by_function {
    struct lock_catalog *catalog;
    struct wait_sum *sums;
};

static void add_waits(void *context, const struct seen_waits *waits)
{
    const struct wait_sums_by_function *by_function = context;
    struct lock_catalog *catalog = by_function->catalog;
    if (waits->selection != SELECTION_SHOWN)
        return;
    const uint32_t site = site_of_stack(&catalog->sites, waits->key.stack);
    struct wait_sum *sum = &by_function->sums[site_at(catalog->profile, site).function];
    const double asleep_ns = (double)waits_asleep_ns(waits);
    sum->asleep_ns += asleep_ns;
    sum->squares +=
        asleep_ns * fmin(asleep_ns / (double)MAX(waits->count, 1), LONGEST_WAIT_EVENT_NS);
}

struct error *load_waits(const struct query *query, const struct query *other, struct side *side)
{
    const struct profile *profile = query->profile;
    AUTO_LOCK_CATALOG struct lock_catalog catalog;
    TRY(lock_catalog_init(&catalog, query));
    AUTO_FREE struct wait_sum *sums = NEW_ARRAY(struct wait_sum, profile->functions.count);
    wait_pass(&catalog, &(struct wait_visitor){.waits = add_waits},
              &(struct wait_sums_by_function){&catalog, sums});
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (sums[i].asleep_ns <= 0)
            continue;
        struct item item = function_item(profile, other->profile, i);
        item.value = sums[i].asleep_ns;
        item.events = item.value * item.value / sums[i].squares;
        side_add(side, item);
    }
    side->source = catalog.measures & MEASURES_OFF_CPU ? "all waits" : "library calls";
    return NULL;
}
