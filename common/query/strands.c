#include "common/query/strands.h"

#include "common/profile/stack_set.h"

/* A strand ends at a cost, at a fork, and before a stack that does not follow its parent. */
static void find_ends(struct stack_set *ends, const struct profile *profile, const cost_list *costs)
{
    const struct stack *stacks = profile->stacks.items;
    AUTO_STACK_SET struct stack_set met;
    stack_set_init(&met, profile->stacks.count);
    stack_set_add(&met, STACK_EMPTY);
    stack_set_add(ends, STACK_EMPTY);
    VECTOR_EACH (entry, costs) {
        uint32_t at = entry->stack;
        stack_set_add(ends, at);
        for (; !stack_set_has(&met, at); at = stacks[at].parent) {
            stack_set_add(&met, at);
            if (stacks[at].parent != at - 1)
                stack_set_add(ends, stacks[at].parent);
        }
        stack_set_add(ends, at);
    }
}

/* Its children must have been added. */
static void add_strand(struct strand *strands, const struct stack *stacks,
                       const struct stack_set *ends, uint32_t index, uint32_t last)
{
    struct strand *strand = &strands[index];
    strand->first = strand->last = last;
    while (!stack_set_has(ends, stacks[strand->first].parent))
        strand->first--;
    struct strand *parent = &strands[stack_set_rank(ends, stacks[strand->first].parent)];
    strand->next_sibling = parent->first_child;
    parent->first_child = index;
    cost_add(&strand->total, strand->self);
    cost_add(&parent->total, strand->total);
}

void strands_build(strand_vector *strands, const struct profile *profile, const cost_list *costs)
{
    AUTO_STACK_SET struct stack_set ends;
    stack_set_init(&ends, profile->stacks.count);
    find_ends(&ends, profile, costs);
    const size_t count = stack_set_number(&ends);
    *strands = (strand_vector){NEW_ARRAY(struct strand, count), count, count};
    size_t costs_left = costs->count;
    uint32_t last = (uint32_t)profile->stacks.count;
    for (uint32_t index = (uint32_t)count - 1; index; index--) {
        last = stack_set_before(&ends, last);
        if (costs_left && costs->items[costs_left - 1].stack == last)
            strands->items[index].self = costs->items[--costs_left].cost;
        add_strand(strands->items, profile->stacks.items, &ends, index, last);
    }
}
