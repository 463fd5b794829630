/* Summing into the thread's current page, between page_enter() and page_leave(). */
#pragma once

#include "record/preload/state.h"

/* NULL if the function is not being counted, or in a signal handler that interrupted this. */
INLINE struct shared_page *page_enter(struct shared_slot *slot, enum standard_function_id function)
{
    if (UNLIKELY(!function_in(LOAD(shared->counting), function) || LOAD(slot->busy)))
        return NULL;
    STORE(slot->busy, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return &slot->pages[LOAD_ACQUIRE(slot->turn) & 1];
}

INLINE void page_leave(struct shared_slot *slot)
{
    STORE_RELEASE(slot->busy, 0);
}

/* Finds or makes the entry. In a crowded table the least used neighbour is folded away for it. */
struct shared_use *page_use(struct shared_page *page, uint64_t key, uint64_t site);
/* The page's number for the stack, or 0 if there is no room. */
uint16_t page_stack(struct shared_page *page, struct known_stack *stack);
void page_add_wait(struct shared_page *page, const struct shared_long_wait *wait);
void page_add_blame(struct shared_page *page, uint64_t key, uint16_t stack, uint64_t leaf,
                    uint64_t blame_ns);
