/*
 * A hash table for all threads, in shards that each have a lock and grow by themselves. An entry
 * takes 16 bytes, and a shard is between three eighths and three quarters full.
 */
#pragma once

#include "record/heap/preload/state.h"

/* The bits of a key that tell entries apart. The others are the caller's. */
#define KEY_BITS 56
#define KEY_MASK ((UINT64_C(1) << KEY_BITS) - 1)

/* Neighbouring blocks get neighbouring entries, which spares the cache. */
INLINE uint64_t table_hash(uint64_t key)
{
    const __uint128_t product = (__uint128_t)((key & KEY_MASK) >> 9) * 0x9e3779b97f4a7c15U;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + (key >> 5 & 15);
}

INLINE struct table_shard *table_shard_of(struct heap_table *table, uint64_t key)
{
    return &table->shards[table_hash(key) >> 58];
}
_Static_assert(SHARD_COUNT == 1 << (64 - 58), "a hash's top bits choose the shard");

/* Without the lock it may fetch the wrong memory, which does no harm. */
INLINE void shard_prefetch(const struct table_shard *shard, uint64_t key)
{
    const size_t at = table_hash(key) & (LOAD(shard->capacity) - 1);
    __builtin_prefetch((char *)(uintptr_t)LOAD(shard->entries) + at * sizeof(struct table_entry),
                       1);
}

/* The rest need the shard's lock. This gives the key's entry, or the free one where it belongs. */
INLINE struct table_entry *shard_place(const struct table_shard *shard, uint64_t key)
{
    const size_t mask = shard->capacity - 1;
    size_t at = table_hash(key) & mask;
    while (shard->entries[at].key && (shard->entries[at].key ^ key) & KEY_MASK)
        at = (at + 1) & mask;
    return &shard->entries[at];
}

/* Or NULL. */
INLINE struct table_entry *shard_find(const struct table_shard *shard, uint64_t key)
{
    struct table_entry *entry = shard->count ? shard_place(shard, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

/* Leaves in *entry what it replaced, or zeros. False if there is no memory. */
bool shard_exchange(struct table_shard *shard, struct table_entry *entry);
void shard_remove(struct table_shard *shard, struct table_entry *entry);
