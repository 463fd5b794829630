/*
 * --heap-guard, as the allocator's wrappers see it. A few blocks, or all, come from a pool in which
 * each lies against an inaccessible page, and becomes inaccessible itself when it is freed.
 */
#pragma once

#include "record/heap/preload/guard_state.h"

/* Counts an allocation. */
INLINE bool guard_is_due(void)
{
    return UNLIKELY(--guard_self.until_due < 0);
}

/* In place of an alignment, for a request that only the allocator can judge. */
#define GUARD_UNUSUAL SIZE_MAX
/* NULL, as when it is not due, leaves the block to the allocator. */
void *guard_allocate(size_t size, size_t alignment, bool zeroed);

/* Whether the allocator must not see the pointer. It need not be a block's start, or live. */
bool guard_pool_holds(const void *pointer);
INLINE bool guard_owns(const void *pointer)
{
    return UNLIKELY(range_holds(&guard_pool, pointer)) && guard_pool_holds(pointer);
}

/* For a pointer that it owns: 0 unless a block starts there. */
size_t guard_size(const void *pointer);
/* Whether realloc() may put the next size under guard too. Many small steps would copy too much. */
bool guard_may_grow(size_t old_size, size_t size);
/* For realloc(): copies as much of the block as fits. */
void guard_copy(void *to, size_t size, const void *pointer);
/* For a pointer that it owns. A bad one is reported, and not freed. */
void guard_free(void *pointer);
/* For any other, if guards take all: reports one that points to the stack or to the program. */
void guard_check_free(const void *pointer);
