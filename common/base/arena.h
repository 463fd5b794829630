/* Many small allocations that end together. A zeroed arena is empty. */
#pragma once

#include "common/base/memory.h"

struct arena {
    struct arena_block *newest;
    size_t used_bytes; /* of the newest block */
};

void arena_deinit(struct arena *arena);
/* Ends every allocation, but keeps one block for the next ones. */
void arena_reset(struct arena *arena);

/* Zeroed, and aligned for pointers and 64-bit numbers. */
NEVER_NULL void *arena_allocate(struct arena *arena, size_t count, size_t item_size);
#define ARENA_NEW(arena, type, count) ((type *)arena_allocate((arena), (count), sizeof(type)))
/* Copies size bytes and adds a NUL. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_string(struct arena *arena, const char *text);
NEVER_NULL char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
NEVER_NULL char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
