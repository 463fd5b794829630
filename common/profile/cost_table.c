#include "common/profile/cost_table.h"

#include "common/profile/stack_set.h"

#define SLOTS_PER_ENTRY 2     /* at least, while it is a hash table */
#define DIRECT_GROWTH_LIMIT 8 /* how much larger the index may get by becoming direct */

void cost_table_reserve(struct cost_table *table, size_t more, size_t stack_count)
{
    const size_t count = table->entries.count + more;
    vector_reserve(&table->entries, count);
    if (table->is_direct && table->slot_count < stack_count) {
        table->slots = reallocate(table->slots, stack_count, sizeof(uint32_t));
        memset(table->slots + table->slot_count, 0,
               (stack_count - table->slot_count) * sizeof(uint32_t));
        table->slot_count = stack_count;
    }
    if (table->is_direct || count * SLOTS_PER_ENTRY <= table->slot_count)
        return;
    size_t slot_count = 16;
    while (slot_count < count * SLOTS_PER_ENTRY)
        slot_count *= 2;
    table->is_direct = stack_count <= slot_count * DIRECT_GROWTH_LIMIT;
    table->slot_count = table->is_direct ? stack_count : slot_count;
    free(table->slots);
    table->slots = NEW_ARRAY(uint32_t, table->slot_count);
    for (uint32_t i = 0; i < table->entries.count; i++)
        *cost_table_slot(table, table->entries.items[i].stack) = i + 1;
}

void cost_table_deinit(struct cost_table *table)
{
    vector_deinit(&table->entries);
    free(table->slots);
    *table = (struct cost_table){0};
}

static cost_list take_entries(struct cost_table *table)
{
    const cost_list entries = table->entries;
    table->entries = (cost_list){0};
    cost_table_deinit(table);
    return entries;
}

static bool is_in_order(const cost_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i].stack < list->items[i - 1].stack)
            return false;
    return true;
}

/* A stack's rank among those with a cost is its place, so nothing is compared. */
void cost_tables_drain(struct cost_table *tables, size_t table_count, size_t stack_count,
                       cost_list *list)
{
    AUTO_VECTOR VECTOR(cost_list) parts = {0};
    vector_push(&parts, *list);
    for (size_t i = 0; i < table_count; i++)
        if (tables[i].entries.items)
            vector_push(&parts, take_entries(&tables[i]));
    if (parts.count == 1)
        return;
    if (parts.count == 2 && !list->items && is_in_order(&parts.items[1])) { /* as stored sums are */
        *list = parts.items[1];
        return;
    }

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
