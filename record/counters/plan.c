#include "record/counters/plan.h"

#include "common/base/text.h"
#include "common/pmu/branch_names.h"
#include "common/pmu/metrics.h"
#include "common/pmu/terms.h"

#include <math.h>

struct planner {
    struct pmu_plan *plan;
    group_test *fits;
    bool spare_two;       /* counters, for the cycles and instructions that krecord samples */
    string_vector wanted; /* the model's own strings */
};

static bool has_name(const string_vector *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (string_equal(names->items[i], name))
            return true;
    }
    return false;
}

static bool encode(const struct pmu *pmu, const struct counter_definition *counter,
                   struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.type = pmu->type, .config = counter->config};
    if (counter->flags & COUNTER_GENERIC)
        *attr = pmu_generic_event(pmu, PERF_TYPE_HARDWARE, counter->config);
    if (!counter->sysfs)
        return true;
    if (!pmu_has_event(pmu, counter->sysfs))
        return false;
    AUTO_ERROR struct error *error = pmu_encode(pmu, counter->sysfs, attr);
    return !error;
}

bool pmu_plan_encode(const struct pmu_plan *plan, const char *name, struct perf_event_attr *attr)
{
    const struct counter_definition *counter;
    for (size_t i = 0; (counter = cpu_model_counter_at(&plan->model, i)); i++) {
        if (string_equal(counter->name, name) && encode(plan->pmu, counter, attr))
            return true;
    }
    return false;
}

static bool is_planned(const struct pmu_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->groups.count; i++) {
        if (has_name(&plan->groups.items[i].names, name))
            return true;
    }
    return false;
}

struct needs {
    const struct pmu_plan *plan;
    string_vector names;
    bool lacking;
};

static double note_need(void *context, const char *name)
{
    struct needs *needs = context;
    struct perf_event_attr attr;
    if (pmu_plan_encode(needs->plan, name, &attr))
        vector_push(&needs->names, cpu_model_counter(&needs->plan->model, name)->name);
    else
        needs->lacking = true;
    return NAN;
}

/* The counters that a figure rests on, for the caller to free; none if the CPU lacks any. */
static string_vector counters_of(const struct pmu_plan *plan, const char *name)
{
    struct needs needs = {plan};
    cpu_model_evaluate(&plan->model, name, note_need, &needs);
    if (needs.lacking)
        vector_deinit(&needs.names);
    return needs.names;
}

bool pmu_plan_covers(const struct pmu_plan *plan, const char *name)
{
    AUTO_VECTOR string_vector counters = counters_of(plan, name);
    VECTOR_EACH (counter, &counters) {
        if (!is_planned(plan, *counter))
            return false;
    }
    return counters.count > 0;
}

static void want(struct planner *planner, const char *name)
{
    AUTO_VECTOR string_vector counters = counters_of(planner->plan, name);
    VECTOR_EACH (counter, &counters)
        vector_push(&planner->wanted, *counter);
}

static void group_deinit(struct planned_group *group)
{
    vector_deinit(&group->attrs);
    vector_deinit(&group->names);
}

static void group_append(struct planned_group *group, const struct pmu_plan *plan, const char *name)
{
    struct perf_event_attr attr = {0};
    pmu_plan_encode(plan, name, &attr);
    vector_push(&group->attrs, attr);
    vector_push(&group->names, name);
}

/* Leaves the group as it was unless they all fit. */
static bool group_extend(const struct planner *planner, struct planned_group *group,
                         const char *const *names, size_t count)
{
    const size_t before = group->names.count;
    for (size_t i = 0; i < count; i++)
        group_append(group, planner->plan, names[i]);
    if (planner->spare_two) {
        group_append(group, planner->plan, "cycles");
        group_append(group, planner->plan, "instructions");
    }
    const bool fits = planner->fits(planner->plan->pmu, group->attrs.items, group->attrs.count);
    group->attrs.count = group->names.count = fits ? before + count : before;
    return fits;
}

/* Into the first group with room, or a new one. */
static bool place(const struct planner *planner, const char *const *names, size_t count)
{
    struct pmu_plan *plan = planner->plan;
    const bool leads = cpu_model_counter(&plan->model, names[0])->flags & COUNTER_LEADS;
    for (size_t i = 0; !leads && i < plan->groups.count; i++) {
        if (group_extend(planner, &plan->groups.items[i], names, count))
            return true;
    }
    struct planned_group group = {.cycles = leads};
    if (leads)
        group_append(&group, plan, names[0]);
    group_append(&group, plan, "cycles");
    if (!group_extend(planner, &group, names + leads, count - leads)) {
        group_deinit(&group);
        return false;
    }
    vector_push(&plan->groups, group);
    return true;
}

static bool is_pending(const struct planner *planner, const struct counter_definition *counter)
{
    return has_name(&planner->wanted, counter->name) && !is_planned(planner->plan, counter->name) &&
           !string_equal(counter->name, "cycles");
}

/* The counter, and those of its bundle that are still to be placed, with their leader first. */
static void gather_bundle(const struct planner *planner, const struct counter_definition *first,
                          string_vector *names)
{
    const struct pmu_plan *plan = planner->plan;
    const struct counter_definition *counter;
    for (size_t i = 0; (counter = cpu_model_counter_at(&plan->model, i)); i++) {
        struct perf_event_attr attr;
        const bool leads = counter->flags & COUNTER_LEADS && encode(plan->pmu, counter, &attr);
        const bool belongs =
            counter == first || (first->bundle && counter->bundle == first->bundle);
        if (belongs && (leads || is_pending(planner, counter)) && !has_name(names, counter->name))
            vector_push(names, counter->name);
    }
}

static void place_wanted(struct planner *planner)
{
    const struct counter_definition *counter;
    for (size_t i = 0; (counter = cpu_model_counter_at(&planner->plan->model, i)); i++) {
        if (!is_pending(planner, counter))
            continue;
        AUTO_VECTOR string_vector bundle = {0};
        gather_bundle(planner, counter, &bundle);
        if (place(planner, bundle.items, bundle.count) || bundle.count == 1)
            continue;
        VECTOR_EACH (name, &bundle)
            place(planner, name, 1);
    }
    planner->wanted.count = 0;
}

static bool covers_first_level(const struct pmu_plan *plan)
{
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (metric->level == 1 && cpu_model_formula(&plan->model, metric->name) &&
            !pmu_plan_covers(plan, metric->name))
            return false;
    }
    return cpu_model_formula(&plan->model, "retiring");
}

static void drop_groups(struct pmu_plan *plan)
{
    VECTOR_EACH (group, &plan->groups)
        group_deinit(group);
    vector_deinit(&plan->groups);
}

static void plan_topdown(struct planner *planner, uint32_t deepest)
{
    struct pmu_plan *plan = planner->plan;
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (metric->level <= deepest && cpu_model_formula(&plan->model, metric->name))
            want(planner, metric->name);
    }
    want(planner, "ipc");
    place_wanted(planner);
    plan->has_tree = covers_first_level(plan);
    if (plan->has_tree)
        return;
    drop_groups(plan);
    for (const struct rate *rate = plain_rates; rate->name; rate++)
        want(planner, rate->name);
    place_wanted(planner);
}

static void plan_branches(struct planner *planner)
{
    want(planner, "ipc");
    want(planner, "branch_miss_rate");
    for (enum branch_kind kind = BRANCH_CONDITIONAL; kind < BRANCH_KIND_COUNT; kind++) {
        AUTO_FREE char *executed = string_format("%s_branches", branch_kind_name(kind));
        AUTO_FREE char *missed = string_format("%s_misses", branch_kind_name(kind));
        want(planner, executed);
        want(planner, missed);
    }
    place_wanted(planner);
}

static void identify(struct pmu_plan *plan, const struct machine *machine, group_test *fits)
{
    const struct pmu *pmu = plan->pmu;
    plan->record = (struct pmu_record){
        .name = pmu->name,
        .vendor = pmu->cpu.vendor,
        .family = pmu->cpu.family,
        .model = pmu->cpu.model,
        .stepping = pmu->cpu.stepping,
        .midr = pmu->cpu.midr,
        .slots = (uint32_t)pmu_capability(pmu, "slots"),
        .smt_active = machine->smt_active,
    };
    plan->model = cpu_model_find(&plan->record);
    struct perf_event_attr attr;
    plan->record.any_thread = machine->smt_active &&
                              pmu_plan_encode(plan, "core_recovery_cycles", &attr) &&
                              fits(pmu, &attr, 1);
    plan->model = cpu_model_find(&plan->record);
}

void pmu_plan_init(struct pmu_plan *plan, const struct machine *machine, const struct pmu *pmu,
                   const struct plan_request *request)
{
    *plan = (struct pmu_plan){.pmu = pmu, .cpus = machine_pmu_cpus(machine, pmu)};
    identify(plan, machine, request->fits);
    plan->record.topdown_level = request->topdown_level;

    /* With very few counters, taking turns with the samples is better than not counting. */
    struct planner planner = {plan, request->fits, .spare_two = true};
    struct planned_group trial = {0};
    planner.spare_two = group_extend(&planner, &trial, (const char *[]){"cycles", "cycles"}, 2);
    group_deinit(&trial);

    if (request->topdown_level)
        plan_topdown(&planner, request->topdown_level);
    if (request->branches)
        plan_branches(&planner);
    vector_deinit(&planner.wanted);
}

void pmu_plan_deinit(struct pmu_plan *plan)
{
    drop_groups(plan);
}
