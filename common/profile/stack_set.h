/* A set of stacks, at a bit each. Once numbered, it also indexes an array of just its members. */
#pragma once

#include "common/base/macros.h"

struct stack_set {
    uint64_t *words;
    uint32_t *members_before; /* by word; NULL until it is numbered */
    size_t word_count;
};

/* Empty, with room for the ids up to and including stack_count. */
void stack_set_init(struct stack_set *set, size_t stack_count);
void stack_set_deinit(struct stack_set *set);
#define AUTO_STACK_SET CLEANUP(stack_set_deinit)

static inline void stack_set_add(struct stack_set *set, uint32_t stack)
{
    set->words[stack / 64] |= UINT64_C(1) << stack % 64;
}

/* From the first up to and including the last. */
static inline void stack_set_add_range(struct stack_set *set, uint32_t first, uint32_t last)
{
    uint64_t bits = UINT64_MAX << first % 64;
    for (uint32_t word = first / 64; word < last / 64; word++, bits = UINT64_MAX)
        set->words[word] |= bits;
    set->words[last / 64] |= bits & UINT64_MAX >> (63 - last % 64);
}

static inline bool stack_set_has(const struct stack_set *set, uint32_t stack)
{
    return set->words[stack / 64] >> stack % 64 & 1;
}

/* Returns how many members there are. None may be added afterwards. */
size_t stack_set_number(struct stack_set *set);

/* x86-64's baseline has no instruction for it, and the builtin would call a function. */
static inline uint32_t count_bits(uint64_t word)
{
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    word = (word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (uint32_t)(word * UINT64_C(0x0101010101010101) >> 56);
}

/* How many members have a lower id. */
static inline uint32_t stack_set_rank(const struct stack_set *set, uint32_t stack)
{
    const uint64_t lower = set->words[stack / 64] & ((UINT64_C(1) << stack % 64) - 1);
    return set->members_before[stack / 64] + count_bits(lower);
}

/* The highest member with a lower id. There must be one. */
static inline uint32_t stack_set_before(const struct stack_set *set, uint32_t stack)
{
    uint32_t word = stack / 64;
    uint64_t lower = set->words[word] & ((UINT64_C(1) << stack % 64) - 1);
    while (!lower)
        lower = set->words[--word];
    return word * 64 + 63 - (uint32_t)__builtin_clzll(lower);
}
