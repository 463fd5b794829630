#include "common/query/strands.h"

#include "common/profile/stack_set.h"

/*
 * A strand ends at a cost, at a fork, and before a stack that does not follow its parent. It
 * begins after an end, or at one of the `starts`.
 */
static void find_ends(struct stack_set *ends, struct stack_set *starts,
                      const struct profile *profile, const cost_list *costs)
{
    const struct stack *stacks = profile->stacks.items;
    AUTO_STACK_SET struct stack_set met;
    stack_set_init(&met, profile->stacks.count);
    stack_set_add(&met, STACK_EMPTY);
    stack_set_add(ends, STACK_EMPTY);
    stack_set_add(starts, STACK_EMPTY);
    VECTOR_EACH (entry, costs) {
        uint32_t at = entry->stack;
        stack_set_add(ends, at);
        while (!stack_set_has(&met, at)) {
            const uint32_t last = at;
            while (stacks[at].parent == at - 1 && !stack_set_has(&met, at - 1))
                at--;
            stack_set_add_range(&met, at, last);
            stack_set_add(starts, at);
            at = stacks[at].parent;
            stack_set_add(ends, at);
        }
    }
}

/* Its own children must have been adopted. Meanwhile `next_in_call` is a strand's last child. */
static inline void adopt(struct strand *strands, uint32_t parent_index, uint32_t index)
{
    struct strand *strand = &strands[index], *parent = &strands[parent_index];
    *(parent->first_child ? &strands[parent->next_in_call].next_sibling : &parent->first_child) =
        index;
    parent->next_in_call = index;
    cost_add(&strand->total, strand->self);
    cost_add(&parent->total, strand->total);
}

void strands_build(strand_vector *strands, const struct profile *profile, const cost_list *costs)
{
    AUTO_STACK_SET struct stack_set ends;
    AUTO_STACK_SET struct stack_set starts;
    stack_set_init(&ends, profile->stacks.count);
    stack_set_init(&starts, profile->stacks.count);
    find_ends(&ends, &starts, profile, costs);
    const size_t count = stack_set_number(&ends);
    struct strand *all = NEW_ARRAY(struct strand, count);
    *strands = (strand_vector){all, count, count};
    size_t costs_left = costs->count;
    uint32_t last = stack_set_before(&ends, (uint32_t)profile->stacks.count);
    for (uint32_t index = (uint32_t)count - 1; index; index--) {
        const uint32_t earlier_end = stack_set_before(&ends, last);
        const uint32_t start = stack_set_before(&starts, last + 1);
        struct strand *strand = &all[index];
        strand->first = MAX(start, earlier_end + 1);
        strand->last = last;
        if (costs_left && costs->items[costs_left - 1].stack == last)
            strand->self = costs->items[--costs_left].cost;
        adopt(all, stack_set_rank(&ends, profile->stacks.items[strand->first].parent), index);
        last = earlier_end;
    }
}
