/*
 * A hash map from 64-bit keys to 32-bit ids, usually indexes into a vector. Id 0 means "absent"
 * and cannot be stored. A zeroed map is empty.
 */
#pragma once

#include "common/base/macros.h"

struct __attribute__((packed, aligned(4))) id_map_entry {
    uint64_t key;
    uint32_t id;
};

struct id_map {
    struct id_map_entry *entries; /* those with id 0 are free */
    size_t capacity;              /* zero or a power of two */
    size_t count;
};

void id_map_deinit(struct id_map *map);
void id_map_clear(struct id_map *map);
/* Makes room for so many keys in all, which saves growing in steps. */
void id_map_reserve(struct id_map *map, size_t count);

uint32_t id_map_get(const struct id_map *map, uint64_t key);
void id_map_set(struct id_map *map, uint64_t key, uint32_t id);
/* Returns the key's id; a key that had none is given new_id. */
uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t new_id);
void id_map_remove(struct id_map *map, uint64_t key);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hash_number(uint64_t number)
{
    const __uint128_t product = (__uint128_t)number * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
