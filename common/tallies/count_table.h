/* Rows of numbers by key: the last readings of counters, or sums that wait to be written. */
#pragma once

#include "common/base/id_map.h"
#include "common/base/vector.h"

/* Set `width` and zero the rest. */
struct count_table {
    size_t width;
    u64_vector keys; /* in the order first seen */
    u64_vector cells;
    struct id_map numbers;
};

void count_table_deinit(struct count_table *table);
void count_table_clear(struct count_table *table);

/* A new key's row is zeroed. Good until the next call. */
uint64_t *count_table_find(struct count_table *table, uint64_t key);
void count_table_add(struct count_table *table, uint64_t key, const uint64_t *values);
/*
 * Keeps running totals as the key's row, and leaves in `totals` how much they grew. One that fell
 * grew by nothing: Intel's slot counts are rounded, and can step back.
 */
void count_table_advance(struct count_table *table, uint64_t key, uint64_t *totals);

static inline const uint64_t *count_table_at(const struct count_table *table, size_t index)
{
    return table->cells.items + index * table->width;
}
