/*
 * Costs being summed by stack, in memory that follows the stacks which have any. It is a hash
 * table of its own so that a sample costs one cache miss, which can be asked for ahead.
 */
#pragma once

#include "common/profile/cost.h"

/* A zeroed one is empty. */
struct cost_table {
    struct stack_cost *slots; /* those of stack 0, which has no frame and no cost, are free */
    size_t capacity;          /* zero or a power of two */
    size_t count;
};

/* Makes room for so many more stacks. */
void cost_table_reserve(struct cost_table *table, size_t more);

/* Where the search for a stack begins. The table must have room. */
static inline size_t cost_table_home(const struct cost_table *table, uint32_t stack)
{
    return (uint64_t)(stack * UINT32_C(0x9e3779b1)) * table->capacity >> 32;
}

/* Room must have been made. */
static inline void cost_table_add(struct cost_table *table, uint32_t stack, struct cost cost)
{
    size_t index = cost_table_home(table, stack);
    while (table->slots[index].stack != stack && table->slots[index].stack)
        index = (index + 1) & (table->capacity - 1);
    struct stack_cost *slot = &table->slots[index];
    table->count += !slot->stack;
    slot->stack = stack;
    cost_add(&slot->cost, cost);
}

/* Adds the tables to the list, and leaves them zeroed. All stacks are below stack_count. */
void cost_tables_drain(struct cost_table *tables, size_t table_count, size_t stack_count,
                       cost_list *list);
