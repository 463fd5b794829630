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
/* The value must be below UINT32_MAX. */
void id_table_set(struct id_table *table, uint32_t id, uint32_t value);
/* Returns the id's value; an id that had none is given new_value. */
uint32_t id_table_intern(struct id_table *table, uint32_t id, uint32_t new_value);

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
