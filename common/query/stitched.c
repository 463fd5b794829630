#include "common/query/stitched.h"

#define LEAST_WARNED_PCT 1

double stitched_pct(const struct query *query, const struct measure *measure)
{
    if (!measure->event || measure->event >= query->sums->count)
        return 0;
    const struct event_sums *sums = &query->sums->items[measure->event];
    return 100 * (double)sums->stitched.weight / (double)MAX(sums->base.weight, 1);
}

const char *stitched_caption(struct arena *arena, const struct query *query,
                             const struct measure *measure)
{
    const double pct = stitched_pct(query, measure);
    return pct == 0    ? NULL
           : pct < 0.1 ? "under 0.1% has stitched callers"
                       : arena_format(arena, "%.1f%% has stitched callers", pct);
}

void query_warn_of_stitching(struct query *query)
{
    const double pct = stitched_pct(query, query->measure);
    if (pct >= LEAST_WARNED_PCT)
        query_warn(
            query, WARNING_STITCHED,
            "%.1f%% of %s has stitched stacks: their outer callers were not in the sample, "
            "and are inferred. Self costs do not depend on them",
            pct, query->profile->inputs.count == 1 ? profile_name(query->profile) : "the profile");
}

void stitched_costs_collect(struct stack_costs *part, const struct query *query,
                            const struct stack_costs *costs)
{
    *part = (struct stack_costs){costs->measure, .base = costs->base};
    if (stitched_pct(query, costs->measure) == 0)
        return;
    const struct event_sums *sums = &query->sums->items[costs->measure->event];
    *part = (struct stack_costs){costs->measure, sums->stitched_by_stack, true, sums->stitched,
                                 costs->base};
}

/* The two trees share no numbers, so a call is known by a hash of the functions that lead to it. */
static uint64_t enter_call(struct stitched_calls *calls, const struct call_node *call)
{
    vector_resize(&calls->path_at_depth, call->depth + 1);
    uint64_t *path = vector_last(&calls->path_at_depth);
    return *path = hash_number(hash_number(path[-1] + 1) + call->function);
}

void stitched_calls_init(struct stitched_calls *calls, const struct query *query,
                         const struct stack_costs *costs, struct call_tree_shape shape)
{
    *calls = (struct stitched_calls){0};
    AUTO_COSTS struct stack_costs part;
    stitched_costs_collect(&part, query, costs);
    if (!part.stacks.count)
        return;
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, query->profile, &part, shape);
    for (call_tree_start(&tree, 0); call_tree_next(&tree, true);) {
        vector_push(&calls->tallies, (struct tally){tree.call.self, tree.call.total});
        id_map_set(&calls->by_path, enter_call(calls, &tree.call), (uint32_t)calls->tallies.count);
    }
}

void stitched_calls_deinit(struct stitched_calls *calls)
{
    id_map_deinit(&calls->by_path);
    vector_deinit(&calls->tallies);
    vector_deinit(&calls->path_at_depth);
}

struct tally stitched_calls_next(struct stitched_calls *calls, const struct call_node *call)
{
    const uint32_t number =
        calls->tallies.count ? id_map_get(&calls->by_path, enter_call(calls, call)) : 0;
    return number ? calls->tallies.items[number - 1] : (struct tally){0};
}
