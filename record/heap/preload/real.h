/* The allocator behind the wrappers: glibc's, or whichever the program links or preloads. */
#pragma once

#include "record/runtime/preload/linkage.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct address_span {
    uintptr_t start, size;
};

INLINE bool address_span_holds(struct address_span range, uintptr_t address)
{
    return address - range.start < range.size;
}

struct real_allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
    size_t (*malloc_usable_size)(void *block);
    void *(*mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
    int (*munmap)(void *address, size_t size);
    void *(*mremap)(void *address, size_t old_size, size_t size, int flags, ...);
    int (*dlclose)(void *library);
    void (*exit_now)(int status);
    struct address_span module; /* that defines malloc */
    struct address_span loader;
    bool known;
};

extern INTERNAL struct real_allocator real;

/* Fills `real`. False in a call that doing so has led to, which must make do with the next two. */
bool real_find(void);
/* Zeroed memory for the loader, which is never freed; NULL if it is used up. */
void *early_allocate(size_t size);
/* Of such a block; 0 for any other. */
size_t early_size(const void *block);
