/* The C allocator's functions. strdup(), reallocarray() and Rust's allocator all call these. */
#include "record/heap/preload/malloc.h"

#include "record/heap/preload/real.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

INLINE void *allocate_really(size_t size, size_t alignment, enum request_kind kind)
{
    switch (kind) {
    case REQUEST_MALLOC:
        return real.malloc(size);
    case REQUEST_CALLOC:
        return real.calloc(1, size);
    case REQUEST_MEMALIGN:
        return real.memalign(alignment, size);
    case REQUEST_ALIGNED_ALLOC:
        return real.aligned_alloc(alignment, size);
    case REQUEST_VALLOC:
        return real.valloc(size);
    default:
        return real.pvalloc(size);
    }
}

static void *allocate_early(size_t size)
{
    void *block = early_allocate(size);
    block_watch(block);
    return block;
}

INLINE bool is_counted(size_t size)
{
    return (LIKELY(LOAD_ACQUIRE(heap_settings.known)) || heap_settle()) && request_is_counted(size);
}

void *allocate_guarded(size_t size, size_t alignment, enum request_kind kind)
{
    void *block = guard_allocate(size, kind >= REQUEST_VALLOC ? GUARD_UNUSUAL : alignment,
                                 kind == REQUEST_CALLOC);
    if (block && !request_passes(size) && is_counted(size))
        block_count(block, size);
    return block;
}

OUT_OF_LINE void *allocate_slowly(size_t size, size_t alignment, enum request_kind kind)
{
    const bool counted = is_counted(size);
    if (UNLIKELY(!LOAD(real.known)))
        return kind <= REQUEST_CALLOC ? allocate_early(size) : NULL;
    void *block = allocate_really(size, alignment, kind);
    return counted ? block_count(block, size) : block;
}

INLINE void *allocate_unguarded(size_t size, size_t alignment, enum request_kind kind)
{
    return request_passes(size) ? allocate_really(size, alignment, kind)
                                : allocate_slowly(size, alignment, kind);
}

static OUT_OF_LINE void *allocate_when_due(size_t size, size_t alignment, enum request_kind kind)
{
    return allocate_guarded(size, alignment, kind) ?: allocate_unguarded(size, alignment, kind);
}

INLINE void *allocate(size_t size, size_t alignment, enum request_kind kind)
{
    return guard_is_due() ? allocate_when_due(size, alignment, kind)
                          : allocate_unguarded(size, alignment, kind);
}

OUT_OF_LINE void free_slowly(void *block)
{
    if (!block || early_size(block) || (UNLIKELY(!LOAD(real.known)) && !real_find()))
        return;
    block_release(block);
    if (guard_owns(block)) {
        guard_free(block);
        return;
    }
    guard_check_free(block);
    real.free(block);
}

static void *move_early_block(void *old, size_t size)
{
    void *block = allocate(size, 0, REQUEST_MALLOC);
    return block ? memcpy(block, old, MIN(size, early_size(old))) : NULL;
}

/* It always moves, so that a pointer from before is caught. */
static void *move_guarded_block(void *old, size_t size)
{
    const bool is_due = size && guard_may_grow(guard_size(old), size) && guard_is_due();
    void *block = is_due ? allocate_guarded(size, 0, REQUEST_MALLOC) : NULL;
    if (size && !block)
        block = allocate_unguarded(size, 0, REQUEST_MALLOC);
    if (block)
        guard_copy(block, size, old);
    if (block || !size)
        free_slowly(old);
    return block;
}

/* It counts as a free and an allocation, whether or not the block moves. */
static OUT_OF_LINE void *reallocate_slowly(void *old, size_t size)
{
    if (early_size(old))
        return move_early_block(old, size);
    if (guard_owns(old))
        return move_guarded_block(old, size);
    if (!real_find())
        return old ? NULL : allocate_early(size);
    const struct table_entry taken = block_take(old);
    void *block = real.realloc(old, size);
    if (!block && size) {
        block_put_back(taken);
        return NULL;
    }
    block_count_free(taken);
    if (!request_passes(size) && is_counted(size))
        block_count(block, size);
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return allocate(size, 0, REQUEST_MALLOC);
}

EXPORTED void free(void *block)
{
    if (UNLIKELY(block_may_be_watched(block)))
        free_slowly(block);
    else
        real.free(block);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    size_t total;
    if (UNLIKELY(__builtin_mul_overflow(count, size, &total)))
        return real_find() ? real.calloc(count, size) : NULL;
    return allocate(total, 0, REQUEST_CALLOC);
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!block)
        return allocate(size, 0, REQUEST_MALLOC);
    return LIKELY(!block_may_be_watched(block)) && request_passes(size)
               ? real.realloc(block, size)
               : reallocate_slowly(block, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return allocate(size, alignment, REQUEST_MEMALIGN);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate(size, alignment, REQUEST_ALIGNED_ALLOC);
}

EXPORTED void *valloc(size_t size)
{
    return allocate(size, 0, REQUEST_VALLOC);
}

EXPORTED void *pvalloc(size_t size)
{
    return allocate(size, 0, REQUEST_PVALLOC);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    void *guarded =
        guard_is_due()
            ? allocate_guarded(size, alignment < sizeof(void *) ? GUARD_UNUSUAL : alignment,
                               REQUEST_MEMALIGN)
            : NULL;
    if (guarded) {
        *block = guarded;
        return 0;
    }
    if (request_passes(size))
        return real.posix_memalign(block, alignment, size);
    const bool counted = is_counted(size);
    const int failure = LOAD(real.known) ? real.posix_memalign(block, alignment, size) : ENOMEM;
    if (counted && !failure)
        block_count(*block, size);
    return failure;
}

EXPORTED size_t malloc_usable_size(void *block)
{
    if (LIKELY(!block_may_be_watched(block)))
        return real.malloc_usable_size(block);
    if (guard_owns(block))
        return guard_size(block);
    return early_size(block) ?: real_find() ? real.malloc_usable_size(block) : 0;
}
