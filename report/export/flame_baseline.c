#include "report/export/flame_baseline.h"

#include "common/base/interner.h"
#include "common/view/runs.h"

#include <math.h>

typedef VECTOR(struct path_samples {
    uint32_t path;
    uint64_t samples;
}) path_samples_vector;

void baseline_deinit(struct baseline *baseline)
{
    free(TAKE(baseline->names));
    free(TAKE(baseline->totals));
    id_map_deinit(&baseline->paths);
    vector_deinit(&baseline->path_at_depth);
}

static uint32_t *number_names(struct interner *names, const struct profile *profile)
{
    uint32_t *numbers = NEW_ARRAY(uint32_t, profile->functions.count);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const char *name = profile->functions.items[i].name;
        numbers[i] = interner_add(names, name, strlen(name));
    }
    return numbers;
}

/* For each function, one that stands for all of its name. */
static uint32_t *find_namesakes(const struct profile *profile, const uint32_t *names,
                                size_t name_count)
{
    AUTO_FREE uint32_t *by_name = NEW_ARRAY(uint32_t, name_count + 1);
    uint32_t *namesakes = NEW_ARRAY(uint32_t, profile->functions.count);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        by_name[names[i]] = i;
    for (uint32_t i = 0; i < profile->functions.count; i++)
        namesakes[i] = by_name[names[i]];
    return namesakes;
}

/* The path to the current call of a walk; 0 if it is unknown and not to be added. */
static uint32_t follow(struct baseline *baseline, const uint32_t *names,
                       const struct call_node *call, bool add)
{
    vector_resize(&baseline->path_at_depth, call->depth + 1);
    uint32_t *path = &baseline->path_at_depth.items[call->depth];
    const uint64_t key = key_pair(path[-1], names[call->function]);
    return *path = add ? id_map_intern(&baseline->paths, key, (uint32_t)baseline->paths.count + 1)
                       : id_map_get(&baseline->paths, key);
}

/* Where two sides together have enough samples to be compared, one has half as many. */
static bool may_be_compared(const struct call_node *call)
{
    return call->total.samples >= LEAST_COMPARED_EVENTS / 2;
}

static void add_old_paths(struct baseline *baseline, struct call_tree *old, const uint32_t *names)
{
    for (call_tree_start(old, 0); call_tree_next(old, may_be_compared(&old->call));)
        if (may_be_compared(&old->call))
            follow(baseline, names, &old->call, true);
}

/* Upright, the calls too narrow to draw count among the comparisons as well. */
static void add_new_paths(struct baseline *baseline, struct call_tree *tree, bool inverted,
                          uint64_t least_weight, path_samples_vector *calls)
{
    const struct call_node *call = &tree->call;
    uint32_t path = 0;
    vector_push(calls, (struct path_samples){0, tree->total.samples});
    for (call_tree_start(tree, inverted ? least_weight : 0); call_tree_next(tree, path != 0);) {
        path = follow(baseline, baseline->names, call,
                      call->total.weight >= least_weight || may_be_compared(call));
        if (path)
            vector_push(calls, (struct path_samples){path, call->total.samples});
    }
}

static void find_old_totals(struct baseline *baseline, struct call_tree *old, const uint32_t *names)
{
    baseline->totals = NEW_ARRAY(struct cost, baseline->paths.count + 1);
    baseline->totals[0] = old->total;
    uint32_t path = 0;
    for (call_tree_start(old, 0); call_tree_next(old, path != 0);) {
        path = follow(baseline, names, &old->call, false);
        if (path)
            baseline->totals[path] = old->call.total;
    }
}

/* To as many runs as the drawn profile has. Its samples stay, as they say how sure it is. */
static void scale_to_runs(struct baseline *baseline, const struct profile *old,
                          const struct profile *new)
{
    const double scale =
        (double)MAX(profile_repeat_count(new), 1) / (double)MAX(profile_repeat_count(old), 1);
    for (size_t path = 0; scale != 1 && path <= baseline->paths.count; path++)
        baseline->totals[path].weight =
            (uint64_t)fmin((double)baseline->totals[path].weight * scale, 0x1p63);
    baseline->old_typical *= scale;
}

static size_t count_compared(const struct baseline *baseline, const path_samples_vector *calls)
{
    size_t count = 0;
    VECTOR_EACH (call, calls)
        count += baseline->totals[call->path].samples + call->samples >= LEAST_COMPARED_EVENTS;
    return count;
}

struct error *baseline_init(struct baseline *baseline, const struct flame_options *options,
                            const struct query *query, const struct stack_costs *costs,
                            struct call_tree *tree, uint64_t least_weight)
{
    const char *path = options->baseline;
    AUTO_QUERIED_PATH struct queried_path opened;
    TRY(queried_path_init(&opened, path, query->profile->options, query->options));
    const struct profile *old = opened.query->profile;
    AUTO_COSTS struct stack_costs old_costs = {0};
    struct error *error = stack_costs_collect(&old_costs, opened.query, opened.query->measure);
    if (error)
        return error_prefix(error, "%s", path);
    TRY(check_comparable(opened.query, query));

    CLEANUP(interner_deinit) struct interner names = {0};
    baseline->names = number_names(&names, query->profile);
    AUTO_FREE uint32_t *old_names = number_names(&names, old);
    AUTO_FREE uint32_t *namesakes = find_namesakes(old, old_names, names.keys.count);
    AUTO_CALL_TREE struct call_tree old_tree;
    call_tree_init(&old_tree, old, &old_costs,
                   (struct call_tree_shape){.inverted = options->inverted, .aliases = namesakes});
    AUTO_VECTOR path_samples_vector calls = {0};
    add_old_paths(baseline, &old_tree, old_names);
    add_new_paths(baseline, tree, options->inverted, least_weight, &calls);
    find_old_totals(baseline, &old_tree, old_names);

    baseline->old_typical = typical_weight(&old_costs);
    baseline->new_typical = typical_weight(costs);
    scale_to_runs(baseline, old, query->profile);
    baseline->is_counted = costs->measure->is_counted && old_costs.measure->is_counted;
    baseline->confidence = confidence_for(count_compared(baseline, &calls), DEFAULT_NOISE_PCT);
    return NULL;
}

struct cost baseline_total(struct baseline *baseline, const struct call_node *call)
{
    return baseline->totals[call->depth ? follow(baseline, baseline->names, call, false) : 0];
}

struct change baseline_change(const struct baseline *baseline, struct cost before, struct cost now)
{
    struct change change =
        compare_estimates(estimate_of_cost(before, baseline->old_typical),
                          estimate_of_cost(now, baseline->new_typical), baseline->confidence);
    if (!baseline->is_counted)
        change.significant = fabs(change.pct) > baseline->confidence.noise_pct;
    return change;
}
