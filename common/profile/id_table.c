#include "common/profile/id_table.h"

void id_table_deinit(struct id_table *table)
{
    vector_deinit(&table->runs);
    vector_deinit(&table->values);
    table->next_id = 0;
}

bool id_table_add(struct id_table *table, uint32_t id, uint32_t value)
{
    if (id < table->next_id)
        return false;
    if (id > table->next_id || !table->runs.count)
        vector_push(&table->runs, (struct id_run){id, (uint32_t)table->values.count});
    vector_push(&table->values, value);
    table->next_id = (uint64_t)id + 1;
    return true;
}

uint32_t id_table_search(const struct id_table *table, uint32_t id)
{
    size_t low = 0;
    size_t high = table->runs.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (table->runs.items[middle].first_id <= id)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return ID_ABSENT;
    const struct id_run *run = &table->runs.items[low - 1];
    const size_t end = low < table->runs.count ? run[1].first_index : table->values.count;
    const size_t index = (size_t)run->first_index + (id - run->first_id);
    return index < end ? (uint32_t)index : ID_ABSENT;
}
