/* Summing into the thread's current page, between page_enter() and page_leave(). */
#pragma once

#include "record/locks/preload/state.h"

/* NULL if the function is not being counted, or in a signal handler that interrupted this. */
INLINE struct shared_page *page_enter(struct shared_slot *slot, enum standard_function_id function)
{
    if (UNLIKELY(!function_in(LOAD(shared_header()->counting), function) ||
                 !runtime_enter(&slot->channel)))
        return NULL;
    return &slot->pages[runtime_page(&slot->channel)];
}

INLINE void page_leave(struct shared_slot *slot)
{
    runtime_leave(&slot->channel);
}

/* Finds or makes the entry. In a crowded table the least used neighbour is folded away for it. */
struct shared_use *page_use(struct shared_page *page, uint64_t key, uint64_t site);
void page_add_wait(struct shared_page *page, const struct shared_long_wait *wait);
void page_add_blame(struct shared_page *page, uint64_t key, uint16_t stack, uint64_t leaf,
                    uint64_t blame_ns);
void page_add_signal(struct shared_page *page, uint16_t stack, uint32_t mark);
