/*
 * How much of a query's costs rests on stitched stacks, whose outer callers are a guess. Shares are
 * of the same 100% as the costs'. Only samples are ever stitched.
 */
#pragma once

#include "common/query/call_tree.h"

double stitched_pct(const struct query *query, const struct measure *measure);
/* Like "12.3% of it has stitched callers", in the arena; NULL if none has. */
const char *stitched_caption(struct arena *arena, const struct query *query,
                             const struct measure *measure);
/* While the query is being created. */
void query_warn_of_stitching(struct query *query);
#define WARNING_STITCHED "stitched-stacks"

/* That part of these costs. */
void stitched_costs_collect(struct stack_costs *part, const struct query *query,
                            const struct stack_costs *costs);

/* That part of each call of a tree. */
struct stitched_calls {
    struct id_map by_path;
    VECTOR(struct tally) tallies;
    u64_vector path_at_depth;
};

void stitched_calls_init(struct stitched_calls *calls, const struct query *query,
                         const struct stack_costs *costs, struct call_tree_shape shape);
void stitched_calls_deinit(struct stitched_calls *calls);
/* Must be given each call of a walk of the whole costs' tree, in turn. */
struct tally stitched_calls_next(struct stitched_calls *calls, const struct call_node *call);
