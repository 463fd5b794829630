#include "report/diff/run_figures.h"

#include "common/base/text.h"
#include "common/pmu/counts.h"
#include "common/profile/trust.h"
#include "common/query/costs.h"
#include "common/query/filter.h"
#include "common/system/load.h"
#include "common/view/runs.h"

#define TIME(name, title, value)                                  \
    (struct run_figure)                                           \
    {                                                             \
        name, title, UNIT_NAME_NANOSECONDS, &time_quantity, value \
    }
#define COUNT(name, title, value)                            \
    (struct run_figure)                                      \
    {                                                        \
        name, title, UNIT_NAME_COUNT, &count_quantity, value \
    }
#define SIZE(name, title, value)                            \
    (struct run_figure)                                     \
    {                                                       \
        name, title, UNIT_NAME_BYTES, &size_quantity, value \
    }

/* Of two ways to measure one thing, the better is added first. */
static void add(run_figure_vector *figures, struct run_figure figure)
{
    VECTOR_EACH (known, figures)
        if (string_equal(known->name, figure.name))
            return;
    if (!isnan(figure.value))
        vector_push(figures, figure);
}

static double measured(uint64_t value)
{
    return value == NOT_MEASURED ? NAN : (double)value;
}

static void add_cpu_times(run_figure_vector *figures, const struct query *run)
{
    uint64_t user_ns = 0;
    VECTOR_EACH (input, &run->profile->inputs)
        user_ns = sum_measured(user_ns, input->status->user_time_ns);
    const double cpu_ns = measured(profile_trust(run->profile, run->event).cpu_time_ns);
    add(figures, TIME("cpu", "CPU time", cpu_ns));
    add(figures, TIME("user", "CPU time in user mode", measured(user_ns)));
    add(figures, TIME("system", "CPU time in the kernel", fdim(cpu_ns, measured(user_ns))));
}

static void add_usage(run_figure_vector *figures, struct command_usage usage)
{
    add(figures, COUNT("faults", "Page faults",
                       measured(sum_measured(usage.minor_faults, usage.major_faults))));
    add(figures, COUNT("major-faults", "Major page faults", measured(usage.major_faults)));
    add(figures, COUNT("switches", "Context switches", measured(usage.switches)));
    add(figures, SIZE("peak-memory", "Peak resident memory",
                      measured(usage.peak_resident_bytes ?: NOT_MEASURED)));
}

/* As seen a few times a second, where the kernel's final account is not to be had. */
static void add_watched_usage(run_figure_vector *figures, const struct query *run)
{
    AUTO_SYSTEM_LOAD struct system_load load;
    AUTO_ERROR struct error *error = system_load_init(&load, run, steps_at_most(run, 1));
    if (error)
        return;
    add_usage(figures,
              (struct command_usage){
                  .minor_faults = whole_count(system_total(&load, SYSTEM_TARGET_MINOR_FAULTS)),
                  .major_faults = whole_count(system_total(&load, SYSTEM_TARGET_MAJOR_FAULTS)),
                  .switches = whole_count(system_total(&load, SYSTEM_TARGET_SWITCHES)),
                  .peak_resident_bytes = whole_count(load.peaks[SYSTEM_TARGET_RSS_KIB])});
}

static double sum_of(const struct query *run, const struct measure *measure, bool is_whole,
                     bool *was_found)
{
    const struct event *event = &run->profile->events.items[measure->event];
    const bool is_count = measure->event && !measure->is_cpu_time && !measure->is_amount;
    if (is_count && is_whole && event->total != NOT_MEASURED)
        return (double)event->total;
    AUTO_COSTS struct stack_costs costs = {0};
    AUTO_ERROR struct error *error = stack_costs_collect(&costs, run, measure);
    *was_found = !error;
    if (error)
        return 0;
    return (double)costs.shown.weight * (is_count ? event_count_scale(run, event) : 1);
}

static void add_measures(run_figure_vector *figures, const struct query *run, bool is_whole)
{
    VECTOR_EACH (measure, &run->measures) {
        /* A clock's ticks are the CPU time over again. */
        if (run->profile->events.items[measure->event].role == EVENT_CLOCK &&
            !string_equal(measure->name, no_samples_measure.name))
            continue;
        bool was_found = true;
        const double sum = sum_of(run, measure, is_whole, &was_found);
        add(figures, (struct run_figure){measure->name, measure->title, measure->unit,
                                         measure->quantity, sum, .is_absent = !was_found});
    }
}

/* A counter in several groups is taken from the first. Kinds of cores are kept apart. */
static void add_counters(run_figure_vector *figures, const struct query *run, struct arena *arena)
{
    AUTO_COUNTS struct counts counts;
    AUTO_ERROR struct error *error = counts_load(&counts, run, SLICE_WHOLE);
    for (size_t i = 0; !error && i < counts.groups.count; i++) {
        const struct counted_group *group = &counts.groups.items[i];
        const struct group_sum *sum = &counts.slices.items->groups[i];
        const char *pmu = counts.pmus.items[group->pmu].record.name;
        for (size_t j = 0; sum->running_ns > 0 && j < group->names.count; j++) {
            const char *name = counts.pmus.count > 1
                                   ? arena_format(arena, "%s/%s", pmu, group->names.items[j])
                                   : arena_string(arena, group->names.items[j]);
            add(figures, COUNT(name, name,
                               sum->counts[j] * multiplex_scale(sum->enabled_ns, sum->running_ns)));
        }
    }
}

void run_figures_add(run_figure_vector *figures, const struct query *run, struct arena *arena)
{
    const bool has_all_threads = !run_is_narrowed(run);
    const bool is_whole = has_all_threads && !filters_time(run);
    if (has_all_threads && run->profile->duration_ns && !profile_note(run->profile, "simulated"))
        add(figures,
            TIME("wall", run_is_timed(run) ? "Wall time" : "Time recorded", run_wall_ns(run)));
    if (is_whole)
        add_cpu_times(figures, run);
    add_measures(figures, run, is_whole);
    if (is_whole && run_usage(run))
        add_usage(figures, *run_usage(run));
    if (has_all_threads)
        add_watched_usage(figures, run);
    add_counters(figures, run, arena);
}
