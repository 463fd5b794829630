#include "record/heap/preload/table.h"

#define FIRST_CAPACITY 256

static OUT_OF_LINE bool grow(struct table_shard *shard)
{
    struct table_shard grown = {.capacity = MAX(2 * shard->capacity, FIRST_CAPACITY)};
    grown.entries = heap_map(grown.capacity * sizeof(struct table_entry));
    if (!grown.entries)
        return false;
    /* A page that is read before it is written would fault twice. */
    for (size_t i = 0; i < grown.capacity; i += FIRST_CAPACITY)
        STORE(grown.entries[i].key, 0);
    for (size_t i = 0; i < shard->capacity; i++)
        if (shard->entries[i].key)
            *shard_place(&grown, shard->entries[i].key) = shard->entries[i];
    heap_unmap(shard->entries, shard->capacity * sizeof(struct table_entry));
    shard->entries = grown.entries;
    shard->capacity = grown.capacity;
    return true;
}

bool shard_exchange(struct table_shard *shard, struct table_entry *entry)
{
    if (UNLIKELY(shard->count >= shard->capacity / 4 * 3) && !grow(shard))
        return false;
    struct table_entry *place = shard_place(shard, entry->key);
    const struct table_entry old = *place;
    *place = *entry;
    *entry = old;
    shard->count += !old.key;
    return true;
}

/* Later entries of the run move up, so that no search meets a gap before its key. */
void shard_remove(struct table_shard *shard, struct table_entry *entry)
{
    struct table_entry *entries = shard->entries;
    const size_t mask = shard->capacity - 1;
    size_t gap = (size_t)(entry - entries);
    for (size_t at = (gap + 1) & mask; entries[at].key; at = (at + 1) & mask) {
        if (((at - table_hash(entries[at].key)) & mask) >= ((at - gap) & mask)) {
            entries[gap] = entries[at];
            gap = at;
        }
    }
    entries[gap] = (struct table_entry){0};
    shard->count--;
}
