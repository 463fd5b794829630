#include "record/runtime/return_stacks.h"

#include "record/runtime/injection.h"

void return_stacks_deinit(struct return_stacks *stacks)
{
    id_map_deinit(&stacks->known);
}

static uint32_t stack_of(const struct return_stacks *stacks, uint64_t leaf, uint64_t shape,
                         const uint64_t *returns, size_t room)
{
    const size_t depth = shape % STACK_IS_WHOLE, extra = leaf != 0;
    uint64_t copy[1 + STACK_DEPTH_LIMIT];
    if (!depth || depth > STACK_DEPTH_LIMIT || depth > room)
        return STACK_EMPTY;
    copy[0] = leaf;
    memcpy(copy + extra, returns, depth * sizeof(copy[0]));
    return injection_stack(stacks->thread->injection, stacks->thread->pid, copy, extra + depth,
                           shape & STACK_IS_WHOLE);
}

uint32_t return_stacks_in_page(struct return_stacks *stacks, uint16_t index, uint64_t leaf)
{
    if (!index || index >= STACK_WORD_LIMIT)
        return STACK_EMPTY;
    const uint64_t key = leaf << 16 | index;
    uint32_t stack = id_map_get(&stacks->known, key);
    if (stack)
        return stack;
    const uint64_t *words = &stacks->page->words[index];
    stack = stack_of(stacks, leaf, LOAD(words[-1]), words, STACK_WORD_LIMIT - index);
    if (stack)
        id_map_set(&stacks->known, key, stack);
    return stack;
}

uint32_t return_stacks_captured(const struct return_stacks *stacks, uint32_t index)
{
    const struct known_stack *known = &stacks->thread->slot->stacks[index % KNOWN_STACK_LIMIT];
    return stack_of(stacks, 0, LOAD(known->shape), known->returns, STACK_DEPTH_LIMIT);
}

uint32_t return_stacks_site(const struct return_stacks *stacks, uint64_t site)
{
    return site ? stack_of(stacks, 0, 1, &site, 1) : STACK_EMPTY;
}

void page_stacks_clear(struct page_stacks *page)
{
    page->serial = 0;
    page->word_count = 0;
}
