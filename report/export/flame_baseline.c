#include "report/export/flame_baseline.h"

#include "common/base/interner.h"
#include "common/view/measures.h"

#include <math.h>

void baseline_deinit(struct baseline *baseline)
{
    free(TAKE(baseline->totals));
}

/* Numbers each path of names. Numbers from one `paths` agree across trees. */
static uint32_t *number_paths(struct interner *paths, const struct profile *profile,
                              const struct call_tree *tree)
{
    uint32_t *numbers = NEW_ARRAY(uint32_t, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const char *name = profile->functions.items[node->function].name;
        const uint64_t key[] = {numbers[node->parent], hash_bytes(name, strlen(name))};
        numbers[i] = interner_add(paths, key, sizeof(key));
    }
    return numbers;
}

struct error *baseline_init(struct baseline *baseline, const struct flame_options *options,
                            const struct query *query, const struct stack_costs *costs,
                            const struct call_tree *tree)
{
    const struct profile *profile = query->profile;
    const char *path = options->baseline;
    AUTO_QUERIED_PATH struct queried_path opened;
    TRY(queried_path_init(&opened, path, profile->options, query->options));
    const struct profile *old = opened.query->profile;
    AUTO_COSTS struct stack_costs old_costs = {0};
    struct error *error = stack_costs_collect(&old_costs, opened.query, opened.query->measure);
    if (error)
        return error_prefix(error, "%s", path);
    TRY(check_comparable(opened.query, query));
    AUTO_CALL_TREE struct call_tree old_tree;
    call_tree_build(&old_tree, old, &old_costs);
    if (options->inverted) {
        AUTO_CALL_TREE struct call_tree upright = old_tree;
        call_tree_invert(&old_tree, &upright, 0);
    }

    CLEANUP(interner_deinit) struct interner paths = {0};
    AUTO_FREE uint32_t *new_numbers = number_paths(&paths, profile, tree);
    AUTO_FREE uint32_t *old_numbers = number_paths(&paths, old, &old_tree);
    AUTO_FREE struct cost *by_path = NEW_ARRAY(struct cost, paths.keys.count + 1);
    for (size_t i = 0; i < old_tree.nodes.count; i++)
        cost_add(&by_path[old_numbers[i]], old_tree.nodes.items[i].total);

    *baseline = (struct baseline){NEW_ARRAY(struct cost, tree->nodes.count),
                                  typical_weight(&old_costs), typical_weight(costs),
                                  .is_counted =
                                      costs->measure->is_counted && old_costs.measure->is_counted};
    size_t compared = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        baseline->totals[i] = by_path[new_numbers[i]];
        compared += baseline->totals[i].samples + tree->nodes.items[i].total.samples >=
                    LEAST_COMPARED_EVENTS;
    }
    baseline->confidence = confidence_for(compared, DEFAULT_NOISE_PCT);
    return NULL;
}

struct change baseline_change(const struct baseline *baseline, uint32_t node, struct cost now)
{
    struct change change =
        compare_estimates(estimate_of_cost(baseline->totals[node], baseline->old_typical),
                          estimate_of_cost(now, baseline->new_typical), baseline->confidence);
    if (!baseline->is_counted)
        change.significant = fabs(change.pct) > baseline->confidence.noise_pct;
    return change;
}
