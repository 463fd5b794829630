/* This machine's PMU, on loops that can only behave in one way. */
#include "record/self_test/parts.h"

#include "common/base/text.h"
#include "common/pmu/branch_totals.h"
#include "common/pmu/topdown.h"
#include "record/counters/hardware.h"
#include "record/self_test/trial.h"
#include "record/self_test/workloads.h"

#include <math.h>

/* Wide enough for any core, also one that shares its slots with a busy sibling. */
static const struct expectation {
    const char *workload, *metric;
    double low, high;
} expectations[] = {
    {"retiring", "ipc", 0.9, 12},           {"retiring", "retiring", 35, 100},
    {"retiring", "bad_speculation", 0, 10}, {"random", "bad_speculation", 15, 90},
    {"sorted", "bad_speculation", 0, 8},    {"chase", "ipc", 0, 0.5},
    {"chase", "backend_bound", 45, 100},    {"chase", "retiring", 0, 15},
    {"chase", "memory_bound", 30, 100},
};

struct counter_trial {
    struct self_test *test;
    const struct hardware *hardware;
    const char *workload;
    struct recorded_trial trial;
};

static const struct pmu_plan *plan_of(const struct hardware *hardware, const char *pmu)
{
    VECTOR_EACH (plan, &hardware->plans)
        if (string_equal(plan->pmu->name, pmu))
            return plan;
    return hardware->plans.items;
}

static struct figure_source busiest_core(const struct counts *counts)
{
    struct figure_source best = {counts, counts->slices.items};
    for (uint32_t pmu = 1; pmu < counts->pmus.count; pmu++)
        if (slice_cycles(counts, best.slice, pmu) > slice_cycles(counts, best.slice, best.pmu))
            best.pmu = pmu;
    return best;
}

static void judge_topdown(const struct counter_trial *run, const struct topdown *topdown)
{
    const struct pmu_plan *plan = plan_of(run->hardware, topdown->pmu->record.name);
    for (size_t i = 0; i < ARRAY_COUNT(expectations); i++) {
        const struct expectation *each = &expectations[i];
        const bool is_ipc = string_equal(each->metric, "ipc");
        if (!string_equal(each->workload, run->workload) ||
            (!is_ipc && !(plan->has_tree && pmu_plan_covers(plan, each->metric))))
            continue;
        AUTO_FREE char *what = string_format("%s loop, %s", run->workload, each->metric);
        verdict_judge(run->test, (struct judged_figure){
                                     is_ipc ? "IPC" : "top-down", what,
                                     is_ipc ? topdown->ipc : topdown_figure(topdown, each->metric),
                                     each->low, each->high, is_ipc ? "" : "%"});
    }
}

static void judge_instructions(struct self_test *test, const struct figure_source *source)
{
    const double counted = figure_compute(source, "instructions").value * figure_scale(source);
    const double known = RETIRING_ROUNDS * RETIRING_LOOP_INSTRUCTIONS;
    verdict_judge(test, (struct judged_figure){"instructions", "counted over executed",
                                               counted / known, 0.85, 1.15, ""});
    trial_compare_with_perf(test, "retiring", "instructions:u", counted);
}

static struct error *check_counts(const struct counter_trial *run)
{
    AUTO_COUNTS struct counts counts;
    TRY(topdown_counts_load(&counts, run->trial.query, SLICE_WHOLE));
    if (!counts.slices.count)
        return error_failed("nothing was counted in the %s loop", run->workload);
    const struct figure_source source = busiest_core(&counts);
    if (string_equal(run->workload, "retiring"))
        judge_instructions(run->test, &source);
    AUTO_TOPDOWN struct topdown topdown;
    topdown_init(&topdown, &source);
    if (topdown.refusal)
        return error_failed("%s loop: %s", run->workload, topdown.refusal);
    judge_topdown(run, &topdown);
    return NULL;
}

static void judge_sites(const struct counter_trial *run, const struct branch_sites *sites)
{
    const struct profile *profile = run->trial.profile;
    const struct branch_site *worst = NULL;
    double all = 0, inside = 0;
    VECTOR_EACH (site, &sites->sites) {
        const uint32_t function =
            frame_outermost(profile, &profile->frames.items[site->frame])->function;
        all += (double)site->tally.mispredicted;
        if (string_equal(profile->functions.items[function].name, "self_test_branch"))
            inside += (double)site->tally.mispredicted;
        if (!worst || site->tally.mispredicted > worst->tally.mispredicted)
            worst = site;
    }
    AUTO_FREE char *what = string_format("mispredicts in the right function, by %s",
                                         branch_source_name(sites->source));
    verdict_judge(run->test,
                  (struct judged_figure){"branch sites", what, 100 * inside / all, 80, 100, "%"});
    if (worst && sites->source != BRANCH_SOURCE_SKID)
        verdict_judge(run->test, (struct judged_figure){
                                     "branch sites", "miss rate of the random branch itself",
                                     branch_tally_pct(worst->tally, sites->source), 30, 70, "%"});
}

/* Half of the random branches miss, and none of those that close the loop. */
static struct error *check_branches(const struct counter_trial *run, bool is_random)
{
    AUTO_BRANCH_SITES struct branch_sites sites;
    AUTO_ERROR struct error *no_sites = branch_sites_load(&sites, run->trial.query);
    struct branch_totals totals;
    TRY(branch_totals_load(&totals, run->trial.query, &sites));
    const double executed = (double)BRANCH_BYTES * (is_random ? RANDOM_PASSES : SORTED_PASSES);
    const double counted =
        totals.all.mispredicted == NOT_MEASURED ? NAN : (double)totals.all.mispredicted;
    verdict_judge(run->test, (struct judged_figure){"branches",
                                                    is_random ? "random branch, mispredicted"
                                                              : "sorted branch, mispredicted",
                                                    100 * counted / executed, is_random ? 38 : 0,
                                                    is_random ? 65 : 1, "%"});
    if (!is_random)
        return NULL;
    trial_compare_with_perf(run->test, "random", "branch-misses:u", counted);
    if (!verdict_on_error(run->test, "branch sites", TAKE(no_sites)))
        judge_sites(run, &sites);
    return NULL;
}

static void check_workload(struct self_test *test, const struct hardware *hardware,
                           const char *workload)
{
    const bool is_random = string_equal(workload, "random");
    const bool has_branches = (is_random || string_equal(workload, "sorted")) &&
                              (hardware->counts_branches || hardware_operation_source(hardware));
    const char *options[] = {"--scope=user", "--topdown", has_branches ? "--branches" : NULL, NULL};
    struct counter_trial run = {test, hardware, workload};
    if (!verdict_on_error(test, "counters", trial_record(&run.trial, test, workload, options))) {
        verdict_on_error(test, "top-down", as_failure(check_counts(&run)));
        if (has_branches)
            verdict_on_error(test, "branches", as_failure(check_branches(&run, is_random)));
        else if (is_random)
            verdict_skip(test, "branches", NO_BRANCH_EVENTS);
    }
    trial_deinit(&run.trial);
}

void check_counters(struct self_test *test)
{
    static const char *const workloads[] = {"retiring", "random", "sorted", "chase"};
    CLEANUP(hardware_deinit) struct hardware hardware;
    AUTO_ERROR struct error *absence = hardware_init(&hardware, 2, true);
    if (absence) {
        verdict_skip(test, "counters", absence->message);
        return;
    }
    if (!hardware.plans.items->has_tree)
        verdict_skip(test, "top-down", "no slot counters are known or offered for this CPU");
    for (size_t i = 0; i < ARRAY_COUNT(workloads); i++)
        check_workload(test, &hardware, workloads[i]);
}
