/*
 * Stacks merged by function, with inlined functions as calls of their own. The tree can have
 * millions of calls, so it is never stored: it is walked depth first, and a call's children are
 * worked out when the walk gets there. That takes memory by the stack, and none by its depth.
 *
 *     for (call_tree_start(&tree, least_weight); call_tree_next(&tree, true);)
 *         ... tree.call ...
 */
#pragma once

#include "common/base/id_map.h"
#include "common/query/costs.h"
#include "common/query/strands.h"

struct call_node {
    uint32_t function;
    uint32_t depth; /* from 1 */
    bool inlined;   /* every call along this edge was inlined */
    struct cost self;
    struct cost total;

    uint32_t strands; /* private: the first of those that are merged here */
};

struct call_tree_shape {
    /*
     * Upside down: at depth 1 are the sampled functions, which alone have a self cost, and under
     * them their callers. `inlined` then says that a function was inlined into all its children.
     */
    bool inverted;
    /*
     * By function, or NULL. The tree starts at the outermost calls of these. If it is inverted,
     * they take all the cost under them as their own.
     */
    const bool *chosen;
    const uint32_t *aliases; /* by function, the one to take it for; or NULL. Must outlive it */
};

struct call_tree {
    struct call_node call; /* the current one */
    struct cost total;     /* of all at depth 1 */

    /* Private. */
    const struct profile *profile;
    const uint32_t *aliases;
    bool inverted;
    uint64_t least_weight;
    strand_vector strands;
    VECTOR(struct call_root {
        uint32_t strand;
        struct stack_level at;
    }) roots;
    VECTOR(struct call_node) pending; /* the next is last */
    uint64_t call_number;             /* of the one whose children are being found */
    struct child_place {
        uint64_t parent;      /* its call_number; it is stale unless that is the current one */
        size_t index;         /* in `pending` */
    } * children;             /* by function, and by whether it is kept apart */
    bool keeps_inlined_apart; /* from real calls of the same function */
};

void call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct stack_costs *costs, struct call_tree_shape shape);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE CLEANUP(call_tree_deinit)

/* Begins a walk, which passes over the calls whose total is under least_weight. */
void call_tree_start(struct call_tree *tree, uint64_t least_weight);
/*
 * False at the end. Siblings come from the costliest down. With `descend` false, the children of
 * the current call are passed over.
 */
bool call_tree_next(struct call_tree *tree, bool descend);
