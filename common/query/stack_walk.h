/*
 * Walks down the stacks that have a cost at or under them, depth first: each is entered once, and
 * left after all that it leads to. Nearly every stack follows its parent in the profile, so only
 * the others need links, and the walk takes a few bits a stack.
 */
#pragma once

#include "common/profile/cost.h"
#include "common/profile/profile.h"
#include "common/profile/stack_set.h"

/* Stacks that each follow their parent. Only the last can have a cost; others branch off anywhere.
 */
struct stack_chain {
    uint32_t first, last;
    uint32_t parent;  /* of the first */
    uint32_t sibling; /* the next chain with that parent; or 0 */
    uint32_t cost;    /* of the last: its index plus one; or 0 */
};

struct stack_walk {
    /* The current step. */
    uint32_t stack;
    bool entering;
    const struct stack_cost *own; /* when entering, its entry in the costs; NULL if it has none */

    /* Private. */
    const struct stack_cost *costs;
    struct stack_set forks;
    VECTOR(struct stack_chain) chains; /* the first starts at STACK_EMPTY */
    uint32_t *branches;                /* by fork: the next chain to walk from it; or 0 */
    u32_vector path;                   /* the chains that `chain` branches off */
    uint32_t chain;
};

/* The list must outlive it. */
void stack_walk_init(struct stack_walk *walk, const struct profile *profile,
                     const cost_list *costs);
void stack_walk_deinit(struct stack_walk *walk);
#define AUTO_STACK_WALK CLEANUP(stack_walk_deinit)

static inline bool stack_walk_enter(struct stack_walk *walk, uint32_t stack)
{
    walk->stack = stack;
    walk->entering = true;
    const struct stack_chain *chain = &walk->chains.items[walk->chain];
    walk->own = stack == chain->last && chain->cost ? &walk->costs[chain->cost - 1] : NULL;
    return true;
}

/* False at the end. STACK_EMPTY is neither entered nor left. */
static inline bool stack_walk_next(struct stack_walk *walk)
{
    const struct stack_chain *chain = &walk->chains.items[walk->chain];
    uint32_t stack = walk->stack;
    if (walk->entering && stack != chain->last)
        return stack_walk_enter(walk, stack + 1);
    if (!walk->entering && stack == chain->first) {
        stack = chain->parent;
        walk->chain = walk->path.items[--walk->path.count];
    } else if (!walk->entering) {
        stack--;
    }
    if (stack_set_has(&walk->forks, stack)) {
        uint32_t *branch = &walk->branches[stack_set_rank(&walk->forks, stack)];
        if (*branch) {
            vector_push(&walk->path, walk->chain);
            walk->chain = *branch;
            *branch = walk->chains.items[walk->chain].sibling;
            return stack_walk_enter(walk, walk->chains.items[walk->chain].first);
        }
    }
    walk->stack = stack;
    walk->entering = false;
    return stack != STACK_EMPTY;
}
