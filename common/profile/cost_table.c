#include "common/profile/cost_table.h"

#include "common/profile/stack_set.h"

void cost_table_reserve(struct cost_table *table, size_t more)
{
    struct cost_table grown = {.capacity = MAX(table->capacity, 16)};
    while ((table->count + more) * 4 > grown.capacity * 3)
        grown.capacity *= 2;
    if (grown.capacity == table->capacity)
        return;
    grown.slots = NEW_ARRAY(struct stack_cost, grown.capacity);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].stack)
            cost_table_add(&grown, table->slots[i].stack, table->slots[i].cost);
    free(table->slots);
    *table = grown;
}

/* Leaves the table as a list in no order. */
static cost_list close_up(struct cost_table *table)
{
    cost_list list = {table->slots, 0, table->capacity};
    for (size_t i = 0; i < table->capacity; i++) {
        list.items[list.count] = table->slots[i];
        list.count += table->slots[i].stack != 0;
    }
    *table = (struct cost_table){0};
    return list;
}

/* A stack's rank among those with a cost is its place, so nothing is compared. */
void cost_tables_drain(struct cost_table *tables, size_t table_count, size_t stack_count,
                       cost_list *list)
{
    AUTO_VECTOR VECTOR(cost_list) parts = {0};
    vector_push(&parts, *list);
    for (size_t i = 0; i < table_count; i++)
        if (tables[i].slots)
            vector_push(&parts, close_up(&tables[i]));
    if (parts.count == 1)
        return;

    AUTO_STACK_SET struct stack_set stacks;
    stack_set_init(&stacks, stack_count);
    VECTOR_EACH (part, &parts)
        VECTOR_EACH (entry, part)
            stack_set_add(&stacks, entry->stack);
    const size_t count = stack_set_number(&stacks);
    *list = (cost_list){NEW_ARRAY(struct stack_cost, count), count, count};
    VECTOR_EACH (part, &parts) {
        VECTOR_EACH (entry, part) {
            struct stack_cost *sum = &list->items[stack_set_rank(&stacks, entry->stack)];
            sum->stack = entry->stack;
            cost_add(&sum->cost, entry->cost);
        }
        vector_deinit(part);
    }
}
