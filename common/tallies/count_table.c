#include "common/tallies/count_table.h"

void count_table_deinit(struct count_table *table)
{
    vector_deinit(&table->keys);
    vector_deinit(&table->cells);
    id_map_deinit(&table->numbers);
}

void count_table_clear(struct count_table *table)
{
    table->keys.count = table->cells.count = 0;
    id_map_clear(&table->numbers);
}

uint64_t *count_table_find(struct count_table *table, uint64_t key)
{
    const uint32_t number = id_map_intern(&table->numbers, key, (uint32_t)table->keys.count + 1);
    if (number > table->keys.count) {
        vector_push(&table->keys, key);
        vector_resize(&table->cells, table->keys.count * table->width);
    }
    return table->cells.items + (number - 1) * table->width;
}

void count_table_add(struct count_table *table, uint64_t key, const uint64_t *values)
{
    uint64_t *row = count_table_find(table, key);
    for (size_t i = 0; i < table->width; i++)
        row[i] += values[i];
}

void count_table_advance(struct count_table *table, uint64_t key, uint64_t *totals)
{
    uint64_t *last = count_table_find(table, key);
    for (size_t i = 0; i < table->width; i++) {
        const uint64_t total = totals[i];
        totals[i] -= MIN(total, last[i]);
        last[i] = total;
    }
}
