/* CPU samples and locks, against what the workloads measured of themselves. */
#include "record/self_test/parts.h"

#include "common/base/text.h"
#include "common/locks/contention.h"
#include "common/query/costs.h"
#include "record/self_test/trial.h"

#include <math.h>

#define SHARE_TOLERANCE_PCT 8
/* The kernel's clocks also count what a hypervisor steals, and the workload's own does not. */
#define MOST_STOLEN_FACTOR 1.5

static double milliseconds_of(const struct stack_costs *costs, struct cost cost)
{
    const uint64_t time_ns = cost_ns(costs, cost);
    return time_ns == NOT_MEASURED ? NAN : (double)time_ns / NS_PER_MS;
}

static double total_ms(const struct profile *profile, const struct stack_costs *costs,
                       const char *function)
{
    AUTO_FREE struct tally *tallies = tally_by_function(profile, costs);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (string_equal(profile->functions.items[i].name, function))
            return milliseconds_of(costs, tallies[i].total);
    return NAN;
}

static void judge_samples(struct self_test *test, const struct recorded_trial *trial,
                          const struct stack_costs *costs)
{
    const struct profile *profile = trial->profile;
    const double hot_ms = total_ms(profile, costs, "self_test_hot");
    const double both_ms = hot_ms + total_ms(profile, costs, "self_test_warm");
    const double own_ms = (trial->answers[0] + trial->answers[1]) / NS_PER_MS;
    const double own_pct = 100 * trial->answers[0] / NS_PER_MS / own_ms;
    AUTO_FREE char *what = string_format("the hotter of two functions, by %s",
                                         profile->events.items[trial->query->event].name);
    verdict_judge(test, (struct judged_figure){"CPU shares", what, 100 * hot_ms / both_ms,
                                               own_pct - SHARE_TOLERANCE_PCT,
                                               own_pct + SHARE_TOLERANCE_PCT, "%"});
    const double loop_ms = total_ms(profile, costs, "self_test_retire");
    const double root_ms = total_ms(profile, costs, "self_test_shares");
    verdict_judge(test,
                  (struct judged_figure){"stacks", "the loop's time that reaches its outer caller",
                                         100 * (MIN(loop_ms, root_ms) / loop_ms), 95, 100, "%"});
    verdict_judge(test, (struct judged_figure){"CPU time", "of the two functions", both_ms,
                                               0.85 * own_ms, MOST_STOLEN_FACTOR * own_ms, " ms"});
}

void check_samples(struct self_test *test)
{
    AUTO_TRIAL struct recorded_trial trial = {0};
    if (verdict_on_error(test, "CPU shares", trial_record(&trial, test, "shares", NO_OPTIONS)))
        return;
    AUTO_COSTS struct stack_costs costs;
    struct error *error = stack_costs_collect(&costs, trial.query, trial.query->measure);
    if (verdict_on_error(test, "CPU shares", as_failure(error)))
        return;
    judge_samples(test, &trial, &costs);
    trial_compare_with_perf(test, "shares", "task-clock", milliseconds_of(&costs, costs.base));
}

static void check_lock(struct self_test *test, const char *capability, const char *option)
{
    AUTO_TRIAL struct recorded_trial trial = {0};
    if (verdict_on_error(test, capability,
                         trial_record(&trial, test, "lock", (const char *[]){option, NULL})))
        return;
    AUTO_CONTENTION struct contention contention;
    if (verdict_on_error(test, capability, as_failure(contention_init(&contention, trial.query))))
        return;
    double wait_ms = NAN;
    VECTOR_EACH (cost, &contention.locks)
        if (string_equal(contention.catalog.locks.items[cost->lock].name, "self_test_lock"))
            wait_ms = (double)cost->times.wait_ns / NS_PER_MS;
    const double own_ms = trial.answers[0] / NS_PER_MS;
    verdict_judge(test,
                  (struct judged_figure){capability, "the wait for a mutex, found by its name",
                                         wait_ms, 0.8 * own_ms, 1.1 * own_ms, " ms"});
}

void check_locks(struct self_test *test)
{
    check_lock(test, "locks, trace", "--locks=trace");
#ifdef KPROF_STATIC
    verdict_skip(test, "locks, exact", "nothing can be preloaded into a static workload");
#else
    check_lock(test, "locks, exact", "--locks=exact");
#endif
}
