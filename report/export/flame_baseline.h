/* For a differential flame graph: what each of its call paths cost in another recording. */
#pragma once

#include "common/query/call_tree.h"
#include "report/diff/statistics.h"
#include "report/export/flame.h"

struct baseline {
    struct cost *totals;             /* by node of the tree that is drawn */
    double old_typical, new_typical; /* weights of a sample */
    struct confidence confidence;
    bool is_counted; /* else only the allowance for noise tells a change from none */
};

/* Opens options->baseline under the same filters. Paths match by their functions' names. */
MUST_CHECK struct error *baseline_init(struct baseline *baseline,
                                       const struct flame_options *options,
                                       const struct query *query, const struct stack_costs *costs,
                                       const struct call_tree *tree);
void baseline_deinit(struct baseline *baseline);

struct change baseline_change(const struct baseline *baseline, uint32_t node, struct cost now);
