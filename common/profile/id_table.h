/*
 * Maps ids that rise, nearly always by one, to numbers: an array, but for the gaps that damage
 * leaves or a hostile file invents. A zeroed table is empty.
 */
#pragma once

#include "common/base/vector.h"

#define ID_ABSENT UINT32_MAX

struct id_run {
    uint32_t first_id;
    uint32_t first_index; /* in `values` */
};

struct id_table {
    VECTOR(struct id_run) runs;
    u32_vector values;
    uint64_t next_id;
};

void id_table_deinit(struct id_table *table);
/* False, and no change, unless the id is above all before it. */
bool id_table_add(struct id_table *table, uint32_t id, uint32_t value);
/* The place of an id in `values`, or ID_ABSENT. */
uint32_t id_table_search(const struct id_table *table, uint32_t id);

static inline uint32_t id_table_get(const struct id_table *table, uint32_t id, uint32_t otherwise)
{
    const uint32_t index =
        table->runs.count == 1 ? id - table->runs.items[0].first_id : id_table_search(table, id);
    return index < table->values.count ? table->values.items[index] : otherwise;
}
