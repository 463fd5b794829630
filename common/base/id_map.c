#include "common/base/id_map.h"

#include "common/base/memory.h"

#include <string.h>

void id_map_deinit(struct id_map *map)
{
    free(map->entries);
    *map = (struct id_map){0};
}

void id_map_clear(struct id_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof(*map->entries));
    map->count = 0;
}

/* The key's entry, or the free one where it belongs. */
static struct id_map_entry *probe(const struct id_map *map, uint64_t key)
{
    const size_t mask = map->capacity - 1;
    size_t index = hash_number(key) & mask;
    while (map->entries[index].id && map->entries[index].key != key)
        index = (index + 1) & mask;
    return &map->entries[index];
}

void id_map_reserve(struct id_map *map, size_t count)
{
    struct id_map grown = {.capacity = MAX(map->capacity, 16), .count = map->count};
    while (count * 4 > grown.capacity * 3)
        grown.capacity *= 2;
    if (grown.capacity == map->capacity)
        return;
    grown.entries = NEW_ARRAY(struct id_map_entry, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].id)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
}

static struct id_map_entry *claim(struct id_map *map, uint64_t key, uint32_t new_id)
{
    if (map->count * 4 >= map->capacity * 3)
        id_map_reserve(map, map->count + 1);
    struct id_map_entry *entry = probe(map, key);
    if (!entry->id) {
        *entry = (struct id_map_entry){key, new_id};
        map->count++;
    }
    return entry;
}

uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    return map->count ? probe(map, key)->id : 0;
}

void id_map_set(struct id_map *map, uint64_t key, uint32_t id)
{
    claim(map, key, id)->id = id;
}

uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t new_id)
{
    return claim(map, key, new_id)->id;
}

void id_map_remove(struct id_map *map, uint64_t key)
{
    if (!id_map_get(map, key))
        return;
    /* Later entries of the run move back, so that no probe meets a hole before its key. */
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key) - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].id; next = (next + 1) & mask) {
        const size_t home = hash_number(map->entries[next].key) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].id = 0;
    map->count--;
}
