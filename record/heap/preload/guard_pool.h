/*
 * The places where guarded blocks lie. A place is some pages between two guard pages, and only
 * those of a live block can be accessed. Places come in classes, each twice the size of the last,
 * and are handed out in turn, so a freed one stays inaccessible for a while. Nothing here takes a
 * lock.
 */
#pragma once

#include "record/heap/preload/guard_shared.h"
#include "record/runtime/preload/linkage.h"

enum place_state {
    PLACE_UNUSED,
    PLACE_TAKEN, /* and being made ready */
    PLACE_LIVE,
    PLACE_FREEING,
    PLACE_FREED,
    PLACE_UNMAPPED, /* see pool_shrink() */
};

struct guarded_block {
    char *start;
    size_t size;
    uint16_t site_index;
    bool is_padded;  /* with a pattern, to tell writes that stop short of a guard */
    bool has_failed; /* an overrun or a late use has been reported */
    struct guard_stack allocation, release;
};

/* `turn` counts the visits to its class. */
struct place_status {
    enum place_state state;
    uint32_t turn;
};

/* A value that says where the parts of one place are. */
struct guard_place {
    struct place_status *status; /* NULL for no place */
    struct guarded_block *block; /* valid once it has been live */
    char *pages;                 /* after the first guard */
    struct place_class *class;
};

/* Empty until the pool is mapped. Its books lie right after it. */
extern INTERNAL struct pool_range {
    uintptr_t start;
    size_t size;
} guard_pool, guard_watched; /* the second is what free() must look at: the pool, or everything */
extern INTERNAL size_t guard_page_bytes;

/* False if it could not be mapped, or another thread is at it. It is tried only once. */
bool pool_is_ready(void);
/* For blocks of that size; NULL if they are too large. */
struct place_class *pool_class(size_t size);
bool pool_is_crowded(const struct place_class *class);
/* It is PLACE_TAKEN, and still inaccessible. There is none if the class is full. */
struct guard_place pool_take(struct place_class *class);
/* Makes all of it inaccessible, and PLACE_FREED. */
void pool_give_back(const struct guard_place *place);
/* Unmaps all places that were never used. False if there were none. */
bool pool_shrink(void);

/* The place whose pages or guards hold the address; or none. */
struct guard_place pool_place_at(uintptr_t address);
/* The nearest before it in its class that has been used; or none. */
struct guard_place pool_place_before(const struct guard_place *place);
void pool_each_live(void (*visit)(const struct guard_place *place));

/* Makes the pages under the range accessible, as far as they are the place's or its guards. */
bool place_open(const struct guard_place *place, uintptr_t start, size_t size);

INLINE bool range_holds(const struct pool_range *range, const void *pointer)
{
    return (uintptr_t)pointer - LOAD(range->start) < LOAD(range->size);
}

INLINE bool place_change(const struct guard_place *place, enum place_state from,
                         enum place_state to)
{
    return __atomic_compare_exchange_n(&place->status->state, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

INLINE uintptr_t page_below(uintptr_t address)
{
    return address & ~(guard_page_bytes - 1);
}

INLINE uintptr_t page_above(uintptr_t address)
{
    return page_below(address + guard_page_bytes - 1);
}
