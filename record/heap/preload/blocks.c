#include "record/heap/preload/blocks.h"

#define LARGEST_SIZE (UINT64_MAX >> SITE_BITS)

uint8_t block_filter[1 << FILTER_BITS];
uint8_t block_filter_bypassed = 1;

/* A place that has once been full stays so. */
static void change_filter(const void *block, int change)
{
    uint8_t *place = block_filter_place(block), seen = LOAD(*place);
    while (seen != UINT8_MAX && !__atomic_compare_exchange_n(place, &seen, seen + change, false,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void block_watch(const void *block)
{
    change_filter(block, 1);
}

void block_unwatch(const void *block)
{
    change_filter(block, -1);
}

static OUT_OF_LINE bool request_is_sampled(size_t size)
{
    if (LOAD(block_filter_bypassed))
        STORE_RELEASE(block_filter_bypassed, 0);
    if (!heap_settings.counts_blocks) {
        heap_self.bytes_left = UINT64_MAX;
        return false;
    }
    if (!heap_self.bytes_left) { /* the thread's first request */
        heap_self.random = system_now_ns() ^ (uintptr_t)&heap_self << 16;
        heap_self.bytes_left = sampling_gap(&heap_self.random, heap_settings.interval_bytes);
    }
    if (request_passes(size))
        return false;
    runtime_slot(&heap_self.runtime);
    heap_self.bytes_left = sampling_gap(&heap_self.random, heap_settings.interval_bytes);
    return true;
}

bool request_is_counted(size_t size)
{
    return (heap_settings.is_exact || request_is_sampled(size)) && !runtime_is_looking;
}

INLINE struct block_weight weight_of(struct table_entry entry)
{
    return heap_settings.is_exact
               ? (struct block_weight){COUNT_PARTS, entry_size(entry)}
               : sampling_weight(entry_size(entry), heap_settings.interval_bytes);
}

/* An entry that is in the way is of a block that was freed through a call that has no wrapper. */
INLINE bool insert(struct table_entry entry)
{
    struct table_shard *shard = table_shard_of(&heap_process.blocks, entry.key);
    const void *block = (const void *)entry.key;
    if (!heap_lock(&shard->lock))
        return false;
    const bool inserted = shard_exchange(shard, &entry);
    heap_unlock(&shard->lock);
    if (!inserted)
        heap_flag(LEDGER_MISSED);
    else if (entry.key)
        ledger_subtract(entry_site(entry), weight_of(entry));
    else if (!heap_settings.is_exact)
        block_watch(block);
    return inserted;
}

void *block_count(void *block, size_t size)
{
    if (!block || !heap_enter())
        return block;
    shard_prefetch(table_shard_of(&heap_process.blocks, (uintptr_t)block), (uintptr_t)block);
    heap_self.start = frame_here();
    const uint32_t site = ledger_find_site(size, 0);
    const struct table_entry entry = {(uintptr_t)block,
                                      MIN(size, LARGEST_SIZE) << SITE_BITS | site};
    if (site != NO_SITE && insert(entry))
        ledger_add(ledger_site(site), weight_of(entry));
    heap_self.last_block = ~entry.key;
    heap_self.bytes_left_after_last = heap_self.bytes_left;
    heap_leave();
    return block;
}

struct table_entry block_take(void *block)
{
    struct table_entry taken = {0};
    struct table_shard *shard = table_shard_of(&heap_process.blocks, (uintptr_t)block);
    if (!block || !LOAD(shard->count) || !heap_enter())
        return taken;
    if (heap_lock(&shard->lock)) {
        struct table_entry *entry = shard_find(shard, (uintptr_t)block);
        if (entry) {
            taken = *entry;
            shard_remove(shard, entry);
        }
        heap_unlock(&shard->lock);
    }
    heap_leave();
    if (taken.key && !heap_settings.is_exact)
        block_unwatch(block);
    return taken;
}

void block_count_free(struct table_entry taken)
{
    if (!taken.key || !heap_enter())
        return;
    struct ledger_site *site = entry_site(taken);
    const struct block_weight weight = weight_of(taken);
    ledger_subtract(site, weight);
    if (heap_self.last_block == ~taken.key &&
        heap_self.bytes_left == heap_self.bytes_left_after_last)
        heap_add(&site->totals.temporary_parts, weight.parts);
    heap_leave();
}

void block_put_back(struct table_entry taken)
{
    if (!taken.key || !heap_enter())
        return;
    insert(taken);
    heap_leave();
}
