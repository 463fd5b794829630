#include "common/profile/stack_set.h"

#include "common/base/memory.h"

void stack_set_init(struct stack_set *set, size_t stack_count)
{
    const size_t word_count = stack_count / 64 + 1;
    *set = (struct stack_set){NEW_ARRAY(uint64_t, word_count), NULL, word_count};
}

void stack_set_deinit(struct stack_set *set)
{
    free(set->words);
    free(set->members_before);
    *set = (struct stack_set){0};
}

size_t stack_set_number(struct stack_set *set)
{
    set->members_before = NEW_ARRAY(uint32_t, set->word_count);
    uint32_t count = 0;
    for (size_t i = 0; i < set->word_count; i++) {
        set->members_before[i] = count;
        count += count_bits(set->words[i]);
    }
    return count;
}
