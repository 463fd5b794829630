/*
 * Which blocks are counted, and counting them. The inline tests are all that an unsampled call
 * pays: one comparison to allocate, and one look into a filter to free.
 */
#pragma once

#include "record/heap/preload/guard.h"
#include "record/heap/preload/ledger.h"
#include "record/heap/preload/table.h"

#define FILTER_BITS 18

/* How many watched blocks share each place. A child keeps it, as it does the blocks. */
extern INTERNAL uint8_t block_filter[1 << FILTER_BITS];
/* Nonzero until the settings are known, and in exact mode. */
extern INTERNAL uint8_t block_filter_bypassed;

INLINE uint8_t *block_filter_place(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return &block_filter[(address >> 4 ^ address >> (4 + FILTER_BITS)) % (1 << FILTER_BITS)];
}

/* If false, it is the real allocator's, which is known by then, and nobody needs to hear of it. */
INLINE bool block_may_be_watched(const void *block)
{
    return UNLIKELY(LOAD(*block_filter_place(block)) | LOAD(block_filter_bypassed)) ||
           UNLIKELY(range_holds(&guard_watched, block));
}

/* Brings every call about a block to the wrappers' slow paths, until it is unwatched as often. */
void block_watch(const void *block);
void block_unwatch(const void *block);

/* If true, the request has been accounted for and can go straight to the real allocator. */
INLINE bool request_passes(size_t size)
{
    if (UNLIKELY(size >= heap_self.bytes_left))
        return false;
    heap_self.bytes_left -= size;
    return true;
}

/* For a request that did not pass, once heap_settle() has succeeded. */
bool request_is_counted(size_t size);
/* NULL is allowed. Returns the block, so that a tail call leaves one frame less to unwind. */
void *block_count(void *block, size_t size);
/* Before it is freed, as another thread may then get its address. Returns its entry, or zeros. */
struct table_entry block_take(void *block);
/* What then became of it: it was freed, or realloc() failed. */
void block_count_free(struct table_entry taken);
void block_put_back(struct table_entry taken);

INLINE void block_release(void *block)
{
    block_count_free(block_take(block));
}

/* An entry's key is the address, and its value the size and the site. */
INLINE uint64_t entry_size(struct table_entry entry)
{
    return entry.value >> SITE_BITS;
}

INLINE struct ledger_site *entry_site(struct table_entry entry)
{
    return ledger_site(entry.value % (1 << SITE_BITS));
}
