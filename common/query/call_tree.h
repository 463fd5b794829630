/* Stacks merged by function, with inlined functions as nodes of their own. */
#pragma once

#include "common/query/costs.h"

/* A parent has a lower index than its children. Links of 0 mean none. */
struct call_node {
    uint32_t function;
    uint32_t parent;
    uint32_t first_child; /* siblings run from the costliest down */
    uint32_t next_sibling;
    bool inlined; /* every call along this edge was inlined */
    struct cost self;
    struct cost total;
};

/* Node 0 is the root of all, and no function. Every node has some cost. */
struct call_tree {
    VECTOR(struct call_node) nodes;
};

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct stack_costs *costs);
/*
 * Upside down: the root's children are the sampled functions, which alone have a self cost, and
 * theirs are their callers. It can be far larger, so nodes under least_weight are left out.
 * `inlined` then says that the node was inlined into all its children.
 */
void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree,
                      uint64_t least_weight);
/*
 * What lies under the outermost calls of the chosen functions, as trees of their own. Without
 * `callees`, instead the paths that lead to those calls, which take all the cost as their own.
 */
void call_tree_around(struct call_tree *part, const struct call_tree *tree, const bool *chosen,
                      bool callees);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE CLEANUP(call_tree_deinit)

/*
 * Depth-first without recursion, as stacks may be thousands deep: the node after this one, or 0 at
 * the end. Start from node 0 and depth 0. With `descend` false, its children are passed over.
 */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend, uint32_t *depth);
