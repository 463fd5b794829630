/*
 * Maps a file's ids to numbers. Ids are nearly always small and dense, so it is an array, with a
 * hash map for those that damage strands or a hostile file invents. A zeroed table is empty.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/id_map.h"
#include "common/base/vector.h"

struct id_table {
    /* Both hold the value plus one. */
    u32_vector dense;
    struct id_map sparse;
    size_t count;     /* how often a value was set */
    uint64_t next_id; /* above all that were set */
};

void id_table_deinit(struct id_table *table);
/* For id_table_set(). */
void id_table_set_anywhere(struct id_table *table, uint32_t id, uint32_t value);

/* Its values, in about half the room. It must have no sparse part. */
void id_table_pack(const struct id_table *table, struct buffer *packed);
/* Into an empty table, which then only serves id_table_get(). */
void id_table_unpack(struct id_table *table, struct bytes packed);

static inline uint32_t id_table_get(const struct id_table *table, uint32_t id, uint32_t otherwise)
{
    uint32_t stored = id < table->dense.count ? table->dense.items[id] : 0;
    if (!stored && table->sparse.count)
        stored = id_map_get(&table->sparse, id);
    return stored ? stored - 1 : otherwise;
}

/* The value must be below UINT32_MAX. */
static inline void id_table_set(struct id_table *table, uint32_t id, uint32_t value)
{
    if (id != table->dense.count || id == table->dense.capacity) {
        id_table_set_anywhere(table, id, value);
        return;
    }
    table->count++;
    table->next_id = MAX(table->next_id, (uint64_t)id + 1);
    table->dense.items[table->dense.count++] = value + 1;
}

/* Returns the id's value; an id that had none is given new_value. */
static inline uint32_t id_table_intern(struct id_table *table, uint32_t id, uint32_t new_value)
{
    const uint32_t value = id_table_get(table, id, UINT32_MAX);
    if (value != UINT32_MAX)
        return value;
    id_table_set(table, id, new_value);
    return new_value;
}
