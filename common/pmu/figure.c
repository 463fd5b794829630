#include "common/pmu/figure.h"

#include "common/base/text.h"

#include <math.h>
#include <stdio.h>

/* Groups that saw different moments of a run disagree by about this much. */
#define NOISE 0.03

struct evaluation {
    const struct figure_source *source;
    size_t reference; /* the group whose cycles the others are scaled to */
    uint32_t *held;   /* by group: how many of the formula's counters it has */
    struct figure figure;
};

static double group_cycles(const struct figure_source *source, size_t group)
{
    const size_t index = source->counts->groups.items[group].cycles;
    return index == SIZE_MAX ? NAN : source->slice->groups[group].counts[index];
}

static bool group_ran(const struct figure_source *source, size_t group)
{
    return source->counts->groups.items[group].pmu == source->pmu &&
           source->slice->groups[group].running_ns > 0;
}

/* The first that ran; the count of groups if none did. */
static size_t reference_group(const struct figure_source *source)
{
    size_t group = 0;
    while (group < source->counts->groups.count && !group_ran(source, group))
        group++;
    return group;
}

/* Its index in the group; or SIZE_MAX. */
static size_t find_counter(const struct figure_source *source, size_t group_index, const char *name)
{
    const struct counted_group *group = &source->counts->groups.items[group_index];
    for (size_t i = 0; group->pmu == source->pmu && i < group->names.count; i++) {
        if (string_equal(group->names.items[i], name))
            return i;
    }
    return SIZE_MAX;
}

static double refuse(struct evaluation *evaluation, enum figure_fault fault, const char *name)
{
    struct figure *figure = &evaluation->figure;
    if (fault > figure->fault) {
        figure->fault = fault;
        snprintf(figure->counter, sizeof(figure->counter), "%s", name);
    }
    return NAN;
}

static bool cannot_be_zero(const struct figure_source *source, const char *name)
{
    const struct counter_definition *counter =
        cpu_model_counter(&source->counts->pmus.items[source->pmu].model, name);
    return counter && counter->flags & COUNTER_NEVER_ZERO;
}

static double note_holders(void *context, const char *name)
{
    struct evaluation *evaluation = context;
    const struct figure_source *source = evaluation->source;
    enum figure_fault fault = FIGURE_NOT_RECORDED;
    for (size_t i = 0; i < source->counts->groups.count; i++) {
        if (find_counter(source, i, name) == SIZE_MAX)
            continue;
        fault = MIN(fault, group_ran(source, i) ? FIGURE_SOUND : FIGURE_NEVER_RAN);
        evaluation->held[i] += group_ran(source, i);
    }
    return refuse(evaluation, fault, name);
}

/* A counter that several groups have is taken from those that have most of the formula. */
static double scaled_count(void *context, const char *name)
{
    struct evaluation *evaluation = context;
    const struct figure_source *source = evaluation->source;
    const double reference_cycles = group_cycles(source, evaluation->reference);
    double count = 0, exposure = 0;
    uint32_t most_held = 1;
    for (size_t i = 0; i < source->counts->groups.count; i++) {
        const size_t index = find_counter(source, i, name);
        if (index == SIZE_MAX || evaluation->held[i] < most_held)
            continue;
        if (evaluation->held[i] > most_held)
            count = exposure = 0;
        most_held = evaluation->held[i];
        count += source->slice->groups[i].counts[index];
        exposure += i == evaluation->reference ? 1 : group_cycles(source, i) / reference_cycles;
    }
    if (!isfinite(exposure) || exposure == 0)
        return refuse(evaluation, FIGURE_DEAD, "cycles");
    if (count == 0 && cannot_be_zero(source, name))
        return refuse(evaluation, FIGURE_DEAD, name);
    return count / exposure;
}

struct figure figure_compute(const struct figure_source *source, const char *name)
{
    const struct cpu_model *model = &source->counts->pmus.items[source->pmu].model;
    AUTO_FREE uint32_t *held = NEW_ARRAY(uint32_t, source->counts->groups.count);
    struct evaluation evaluation = {source, reference_group(source), held};
    cpu_model_evaluate(model, name, note_holders, &evaluation);
    const double value =
        evaluation.figure.fault ? NAN : cpu_model_evaluate(model, name, scaled_count, &evaluation);
    struct figure figure = evaluation.figure;
    if (!figure.fault && !isfinite(value))
        figure.fault = FIGURE_IMPOSSIBLE;
    figure.value = figure.fault ? NAN : value;
    figure.refused = value;
    return figure;
}

struct figure figure_share(const struct figure_source *source, const char *name)
{
    struct figure figure = figure_compute(source, name);
    if (figure.value < -NOISE || figure.value > 1 + NOISE) {
        figure.fault = FIGURE_IMPOSSIBLE;
        figure.value = NAN;
    } else if (!figure.fault) {
        figure.value = figure.value > 0 ? MIN(figure.value, 1) : 0;
    }
    return figure;
}

/*
 * On a hybrid part a group also stands still while its task is on the other kind of core, which
 * looks like waiting for a counter. Only the time for which no kind's group ran is made up for.
 */
double figure_scale(const struct figure_source *source)
{
    const struct counts *counts = source->counts;
    double enabled_ns = 0, running_ns = 0;
    for (struct figure_source each = {counts, source->slice}; each.pmu < counts->pmus.count;
         each.pmu++) {
        const size_t group = reference_group(&each);
        const bool other_machine =
            each.pmu != source->pmu && string_equal(counts->pmus.items[each.pmu].record.name,
                                                    counts->pmus.items[source->pmu].record.name);
        if (group == counts->groups.count || other_machine)
            continue;
        enabled_ns = MAX(enabled_ns, each.slice->groups[group].enabled_ns);
        running_ns += each.slice->groups[group].running_ns;
    }
    return multiplex_scale(enabled_ns, running_ns);
}

const char *figure_explain(const struct figure *figure, const char *name, struct arena *arena)
{
    switch (figure->fault) {
    case FIGURE_NEVER_RAN:
        return arena_format(arena,
                            "the group that counts %s never ran: the run was too short for "
                            "every group to take a turn, or something else held the counters",
                            figure->counter);
    case FIGURE_DEAD:
        return arena_format(arena,
                            "the counter %s read zero, which it cannot: this CPU, or the "
                            "hypervisor under it, does not implement the event",
                            figure->counter);
    case FIGURE_NOT_RECORDED:
        return arena_format(arena, "the counter %s could not be recorded", figure->counter);
    default:
        if (!isfinite(figure->refused))
            return arena_format(arena, "the counts contradict each other about %s", name);
        return arena_format(arena,
                            "the counts put %s at %.1f%%, which is impossible: the CPU "
                            "counts otherwise than its table says, or the groups saw unlike parts "
                            "of a short run",
                            name, 100 * figure->refused);
    }
}
