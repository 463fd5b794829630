#include "common/query/stack_walk.h"

/* Climbs from a cost until it meets the chains found so far, which hold all the costs above it. */
static void add_chains(struct stack_walk *walk, const struct stack *stacks, struct stack_set *met,
                       uint32_t index)
{
    uint32_t stack = walk->costs[index].stack;
    for (uint32_t cost = index + 1; !stack_set_has(met, stack); cost = 0) {
        struct stack_chain chain = {stack, stack, .cost = cost};
        while (stacks[chain.first].parent == chain.first - 1 &&
               !stack_set_has(met, chain.first - 1))
            chain.first--;
        stack_set_add_range(met, chain.first, chain.last);
        stack = chain.parent = stacks[chain.first].parent;
        stack_set_add(&walk->forks, stack);
        vector_push(&walk->chains, chain);
    }
}

void stack_walk_init(struct stack_walk *walk, const struct profile *profile, const cost_list *costs)
{
    *walk = (struct stack_walk){.entering = true, .costs = costs->items};
    AUTO_STACK_SET struct stack_set met;
    stack_set_init(&met, profile->stacks.count);
    stack_set_init(&walk->forks, profile->stacks.count);
    vector_reserve(&walk->chains, costs->count + 1);
    vector_add(&walk->chains);
    stack_set_add(&met, STACK_EMPTY);
    for (uint32_t i = 0; i < costs->count; i++)
        add_chains(walk, profile->stacks.items, &met, i);
    walk->branches = NEW_ARRAY(uint32_t, stack_set_number(&walk->forks));
    for (uint32_t i = (uint32_t)walk->chains.count - 1; i > 0; i--) {
        struct stack_chain *chain = &walk->chains.items[i];
        uint32_t *first = &walk->branches[stack_set_rank(&walk->forks, chain->parent)];
        chain->sibling = *first;
        *first = i;
    }
}

void stack_walk_deinit(struct stack_walk *walk)
{
    stack_set_deinit(&walk->forks);
    vector_deinit(&walk->chains);
    vector_deinit(&walk->path);
    free(walk->branches);
}
