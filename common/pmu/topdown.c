#include "common/pmu/topdown.h"

#include "common/base/text.h"

#include <math.h>

/* Where each level 1 share has a counter of its own, they miss 100% by a little. */
#define SUM_TOLERANCE_PCT 10

struct error *topdown_counts_load(struct counts *counts, const struct query *query,
                                  enum slicing slicing)
{
    AUTO_ERROR struct error *error = counts_load(counts, query, slicing);
    for (size_t i = 0; counts->groups.count && i < counts->pmus.count; i++) {
        if (counts->pmus.items[i].record.topdown_level)
            return TAKE(error);
    }
    return error_no_data("%s", profile_note(query->profile, NOTE_NO_TOPDOWN)
                                   ?: "this recording has no top-down counts. Record with "
                                      "'krecord --topdown', on a machine with a PMU");
}

bool topdown_applies(const struct figure_source *source)
{
    const struct counts *counts = source->counts;
    return counts->pmus.items[source->pmu].record.topdown_level &&
           (source->slice->cycles == 0 || slice_cycles(counts, source->slice, source->pmu) > 0);
}

static void add_problem(struct topdown *topdown, const struct figure *figure, const char *name)
{
    struct arena *arena = &topdown->arena;
    vector_push(&topdown->problems, arena_format(arena, "there is no figure for %s, as %s", name,
                                                 figure_explain(figure, name, arena)));
}

/* False if the recording lacks the counters for a tree. Sets `refusal` if they are unsound. */
static bool check_first_level(struct topdown *topdown, const struct figure_source *source)
{
    struct figure worst = {0};
    const char *worst_name = NULL;
    double sum_pct = 0;
    if (!cpu_model_formula(&topdown->pmu->model, "retiring"))
        return false;
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (metric->level > 1 || !cpu_model_formula(&topdown->pmu->model, metric->name))
            continue;
        const struct figure figure = figure_share(source, metric->name);
        if (figure.fault == FIGURE_NOT_RECORDED)
            return false;
        /* A counter at fault tells more than the impossible share that it leads to. */
        if (figure.fault && (!worst.fault || worst.fault == FIGURE_IMPOSSIBLE)) {
            worst = figure;
            worst_name = metric->name;
        }
        sum_pct += 100 * figure.value;
    }
    if (!worst.fault && fabs(sum_pct - 100) > SUM_TOLERANCE_PCT) {
        worst = (struct figure){.fault = FIGURE_IMPOSSIBLE, .refused = sum_pct / 100};
        worst_name = "the sum of level 1";
    }
    if (worst.fault)
        topdown->refusal = figure_explain(&worst, worst_name, &topdown->arena);
    return true;
}

static void add_nodes(struct topdown *topdown, const struct figure_source *source)
{
    const struct cpu_model *model = &topdown->pmu->model;
    uint32_t deepest = topdown->pmu->record.topdown_level;
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (metric->level > deepest)
            continue;
        /* Until this node has a figure, pass over its children. */
        deepest = metric->level;
        if (!cpu_model_formula(model, metric->name))
            continue;
        const struct figure figure = figure_share(source, metric->name);
        if (figure.fault == FIGURE_NOT_RECORDED)
            continue;
        vector_push(&topdown->nodes, (struct topdown_node){metric, 100 * figure.value});
        if (figure.fault)
            add_problem(topdown, &figure, metric->name);
        else
            deepest = topdown->pmu->record.topdown_level;
    }
}

/* It stops above a level with a missing figure, which might be the largest. */
static void mark_dominant_path(struct topdown *topdown)
{
    for (const struct metric *parent = NULL;;) {
        struct topdown_node *largest = NULL;
        VECTOR_EACH (node, &topdown->nodes) {
            if (metric_parent(node->metric) != parent)
                continue;
            if (isnan(node->pct))
                return;
            if (node->pct > (largest ? largest->pct : 0))
                largest = node;
        }
        if (!largest)
            return;
        largest->dominant = true;
        parent = largest->metric;
    }
}

static void add_rates(struct topdown *topdown, const struct figure_source *source)
{
    bool any_sound = false;
    for (const struct rate *rate = plain_rates; rate->name; rate++) {
        const struct figure figure =
            (rate->is_share ? figure_share : figure_compute)(source, rate->name);
        if (figure.fault && !topdown->refusal)
            topdown->refusal = figure_explain(&figure, rate->name, &topdown->arena);
        if (figure.fault == FIGURE_NOT_RECORDED)
            continue;
        vector_push(&topdown->rates,
                    (struct rate_value){rate, figure.value * (rate->is_share ? 100 : 1)});
        if (figure.fault)
            add_problem(topdown, &figure, rate->name);
        any_sound |= !figure.fault;
    }
    if (any_sound)
        topdown->refusal = NULL;
}

void topdown_init(struct topdown *topdown, const struct figure_source *source)
{
    *topdown = (struct topdown){.pmu = &source->counts->pmus.items[source->pmu],
                                .ipc = figure_compute(source, "ipc").value};
    if (!check_first_level(topdown, source)) {
        add_rates(topdown, source);
    } else if (!topdown->refusal) {
        add_nodes(topdown, source);
        mark_dominant_path(topdown);
    }
}

void topdown_deinit(struct topdown *topdown)
{
    vector_deinit(&topdown->nodes);
    vector_deinit(&topdown->rates);
    vector_deinit(&topdown->problems);
    arena_deinit(&topdown->arena);
}

double topdown_figure(const struct topdown *topdown, const char *name)
{
    VECTOR_EACH (node, &topdown->nodes) {
        if (string_equal(node->metric->name, name))
            return node->pct;
    }
    VECTOR_EACH (rate, &topdown->rates) {
        if (string_equal(rate->rate->name, name))
            return rate->value;
    }
    return NAN;
}

const struct topdown_node *topdown_bottleneck(const struct topdown *topdown)
{
    const struct topdown_node *deepest = NULL;
    VECTOR_EACH (node, &topdown->nodes) {
        if (node->dominant)
            deepest = node;
    }
    return deepest;
}

const char *topdown_explain(const struct topdown *topdown, struct arena *arena)
{
    const struct topdown_node *bottleneck = topdown_bottleneck(topdown);
    if (!bottleneck)
        return NULL;
    AUTO_BUFFER struct buffer path = {0};
    VECTOR_EACH (node, &topdown->nodes) {
        if (node->dominant && node->metric->level == 1)
            buffer_printf(&path, "%s takes %.0f%% of the slots", node->metric->title, node->pct);
        else if (node->dominant)
            buffer_printf(&path, " > %s %.0f%%", node->metric->title, node->pct);
    }
    return arena_format(arena, "%s: %s.", buffer_string(&path), bottleneck->metric->meaning);
}
