/* The slow paths of malloc() and its relatives, where anything but passing a call on is done. */
#pragma once

#include "record/heap/preload/blocks.h"

enum request_kind {
    REQUEST_MALLOC,
    REQUEST_CALLOC,
    REQUEST_MEMALIGN,
    REQUEST_ALIGNED_ALLOC,
    REQUEST_VALLOC,
    REQUEST_PVALLOC,
};

/* `alignment` is 0 where the kind has none. */
void *allocate_slowly(size_t size, size_t alignment, enum request_kind kind);
/* After guard_is_due(). It is counted like any block. NULL leaves the request to the allocator. */
void *allocate_guarded(size_t size, size_t alignment, enum request_kind kind);
void free_slowly(void *block);
/* Finds the definitions of new and delete behind the wrappers, if that is not done. */
void operators_find(void);
