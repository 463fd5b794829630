/* The process's ledger: see shared.h. All of this comes after heap_enter(). */
#pragma once

#include "record/heap/preload/callers.h"
#include "record/heap/preload/sampling.h"
#include "record/heap/preload/state.h"

#define NO_SITE UINT32_MAX
_Static_assert(LEDGER_CHUNK_LIMIT == 1 << (SITE_BITS - SITE_WORD_BITS) &&
                   CHUNK_WORD_LIMIT < 1 << SITE_WORD_BITS,
               "any site can be referred to");

/* In a thread with a slot. False if there is no room for one. */
bool ledger_open(void);
/* The site of the stack from heap_self.start on; NO_SITE if nothing is to be counted now. */
uint32_t ledger_find_site(uint64_t size, enum ledger_site_flag flags);

INLINE struct ledger_site *ledger_site(uint32_t site)
{
    struct ledger_chunk *chunk = heap_process.chunks[site >> SITE_WORD_BITS];
    return (struct ledger_site *)&chunk->words[site % (1 << SITE_WORD_BITS)];
}

/* Before a site changes. This spares visiting every site at every new peak. */
INLINE void ledger_keep_peak(struct ledger_site *site)
{
    const uint64_t number = LOAD(heap_process.head->peak_number);
    if (LOAD(site->peak_number) == number)
        return;
    STORE(site->peak_bytes, LOAD(site->totals.alloc_bytes) - LOAD(site->totals.free_bytes));
    STORE_RELEASE(site->peak_number, number);
}

INLINE void ledger_add(struct ledger_site *site, struct block_weight weight)
{
    struct ledger_head *head = heap_process.head;
    ledger_keep_peak(site);
    heap_add(&site->totals.alloc_parts, weight.parts);
    heap_add(&site->totals.alloc_bytes, weight.bytes);
    const uint64_t live_bytes = heap_add(&head->live_bytes, weight.bytes);
    if (live_bytes > LOAD(head->peak_bytes)) {
        STORE(head->peak_bytes, live_bytes);
        heap_add(&head->peak_number, 1);
    }
}

INLINE void ledger_subtract(struct ledger_site *site, struct block_weight weight)
{
    ledger_keep_peak(site);
    heap_add(&site->totals.free_parts, weight.parts);
    heap_add(&site->totals.free_bytes, weight.bytes);
    heap_add(&heap_process.head->live_bytes, -weight.bytes);
}
