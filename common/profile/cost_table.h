/* Costs being summed by stack, in memory that follows the stacks which have any. */
#pragma once

#include "common/profile/cost.h"

/*
 * A zeroed one is empty. Its index is a hash table, until that would be nearly as large as a slot
 * for every stack, which never makes a sample search.
 */
struct cost_table {
    cost_list entries; /* in no order */
    uint32_t *slots;   /* each an entry's index plus one; 0 if free */
    size_t slot_count; /* a power of two, unless is_direct */
    bool is_direct;
};

void cost_table_deinit(struct cost_table *table);
/* Makes room for so many more of the stacks, which are all below stack_count. */
void cost_table_reserve(struct cost_table *table, size_t more, size_t stack_count);

/* The stack's slot, or the free one where it belongs. */
static inline uint32_t *cost_table_slot(const struct cost_table *table, uint32_t stack)
{
    if (table->is_direct)
        return &table->slots[stack];
    size_t at = (uint64_t)(stack * UINT32_C(0x9e3779b1)) * table->slot_count >> 32;
    while (table->slots[at] && table->entries.items[table->slots[at] - 1].stack != stack)
        at = (at + 1) & (table->slot_count - 1);
    return &table->slots[at];
}

/* The stack's sum, which stays where it is until room is made again. There must be some. */
static inline struct cost *cost_table_sum(struct cost_table *table, uint32_t stack)
{
    uint32_t *slot = cost_table_slot(table, stack);
    if (!*slot) {
        table->entries.items[table->entries.count++] = (struct stack_cost){stack};
        *slot = (uint32_t)table->entries.count;
    }
    return &table->entries.items[*slot - 1].cost;
}

/* Adds the tables to the list, and leaves them zeroed. */
void cost_tables_drain(struct cost_table *tables, size_t table_count, size_t stack_count,
                       cost_list *list);
