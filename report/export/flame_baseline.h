/* For a differential flame graph: what each of its call paths cost in another recording. */
#pragma once

#include "common/query/call_tree.h"
#include "report/diff/statistics.h"
#include "report/export/flame.h"

/* It knows only the paths that are drawn or that count as compared. Path 0 is the root. */
struct baseline {
    uint32_t *names;                 /* by function of the profile that is drawn */
    struct id_map paths;             /* by parent and name */
    u32_vector path_at_depth;        /* of the walk */
    struct cost *totals;             /* by path */
    double old_typical, new_typical; /* weights of a sample */
    struct confidence confidence;
    bool is_counted; /* else only the allowance for noise tells a change from none */
};

/*
 * Opens options->baseline under the same filters. Paths match by their functions' names. It walks
 * the tree, of which the calls from least_weight up are drawn. The baseline must start as zeros.
 */
MUST_CHECK struct error *baseline_init(struct baseline *baseline,
                                       const struct flame_options *options,
                                       const struct query *query, const struct stack_costs *costs,
                                       struct call_tree *tree, uint64_t least_weight);
void baseline_deinit(struct baseline *baseline);

/* What it cost before. Ask for each call that is drawn in the order of a walk; depth 0 is all. */
struct cost baseline_total(struct baseline *baseline, const struct call_node *call);
struct change baseline_change(const struct baseline *baseline, struct cost before, struct cost now);
