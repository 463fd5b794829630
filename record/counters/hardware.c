#include "record/counters/hardware.h"

#include "common/pmu/branch_names.h"
#include "common/pmu/metrics.h"
#include "record/counters/branch_sampling.h"
#include "record/counters/group.h"
#include "record/counters/operation_sampling.h"
#include "record/counters/simulation.h"
#include "record/perf/refusal.h"

/* Why a PMU that sysfs lists counted nothing. */
static struct error *explain_idle_pmu(const struct pmu_plan *plan)
{
    struct perf_event_attr attr = {0};
    pmu_plan_encode(plan, "cycles", &attr);
    attr_set_scope(&attr, SCOPE_USER);
    attr.size = sizeof(attr);
    TRY(event_try(attr, "the hardware counters", (struct event_site){0}, -1));
    return error_failed("the PMU %s has no two counters free. Stop whatever else is counting, and "
                        "set kernel.nmi_watchdog to 0",
                        plan->pmu->name);
}

struct error *hardware_init(struct hardware *hardware, uint32_t topdown_level, bool branches)
{
    *hardware = (struct hardware){.counts_branches = branches};
    const struct machine *machine = &hardware->machine;
    machine_init(&hardware->machine, NULL);
    TRY(machine_require_pmu(machine));
    const struct plan_request request = {topdown_level, branches, group_runs};
    for (size_t i = 0; i < machine->core_count; i++) {
        struct pmu_plan *plan = vector_add(&hardware->plans);
        pmu_plan_init(plan, machine, &machine->pmus.items[i], &request);
        if (!plan->groups.count)
            return explain_idle_pmu(plan);
        hardware->counts_branches &= pmu_plan_covers(plan, "branch_miss_rate");
    }
    if (hardware->counts_branches)
        hardware->branch_source =
            branch_source_choose(hardware->plans.items, hardware->plans.count, group_runs);
    return NULL;
}

void hardware_deinit(struct hardware *hardware)
{
    VECTOR_EACH (plan, &hardware->plans)
        pmu_plan_deinit(plan);
    vector_deinit(&hardware->plans);
    machine_deinit(&hardware->machine);
}

enum branch_source hardware_operation_source(const struct hardware *hardware)
{
    return hardware->branch_source > BRANCH_SOURCE_SKID ? BRANCH_SOURCE_COUNTS
                                                        : operation_source_find(&hardware->machine);
}

static void check_branches(const struct hardware *hardware, capability_visitor *visit,
                           void *context)
{
    const enum branch_source better = hardware_operation_source(hardware);
    AUTO_ERROR struct error *refusal = better ? operation_source_try(&hardware->machine) : NULL;
    const enum branch_source source = better && !refusal ? better : hardware->branch_source;
    const bool available = source || hardware->counts_branches;
    AUTO_FREE char *detail = string_format("source: %s%s%s", branch_source_name(source),
                                           refusal ? "; " : "", refusal ? refusal->message : "");
    visit(context,
          &(struct capability){"branches", available, available ? detail : NO_BRANCH_EVENTS});
}

static uint32_t deepest_level(const struct pmu_plan *plan)
{
    uint32_t level = 0;
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (pmu_plan_covers(plan, metric->name))
            level = MAX(level, metric->level);
    }
    return level;
}

static void check_pmus(const struct hardware *hardware, capability_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer pmus = {0}, topdown = {0};
    bool has_tree = false;
    VECTOR_EACH (plan, &hardware->plans) {
        const char *separator = plan == hardware->plans.items ? "" : "; ";
        buffer_printf(&pmus, "%s%s, on %s", separator, plan->pmu->name, plan->model.name);
        if (plan->has_tree)
            buffer_printf(&topdown, "%sto level %u on %s", separator, deepest_level(plan),
                          plan->model.name);
        else
            buffer_printf(&topdown, "%sonly IPC and miss rates: no slot counters are known for %s",
                          separator, plan->model.name);
        has_tree |= plan->has_tree;
    }
    visit(context, &(struct capability){"PMU", true, buffer_string(&pmus)});
    visit(context, &(struct capability){"top-down", has_tree, buffer_string(&topdown)});
    check_branches(hardware, visit, context);
}

void hardware_check(capability_visitor *visit, void *context)
{
    struct hardware hardware;
    AUTO_ERROR struct error *cause = hardware_init(&hardware, DEEPEST_LEVEL, true);
    if (cause)
        visit(context, &(struct capability){"PMU", false, cause->message});
    else
        check_pmus(&hardware, visit, context);
    hardware_deinit(&hardware);

    AUTO_ERROR struct error *missing = simulation_require_valgrind();
    visit(context, &(struct capability){"simulation", !missing,
                                        missing ? missing->message
                                                : "of branches, with --branches=simulate"});
}
