#include "common/base/arena.h"

#include <string.h>

#define FIRST_BLOCK_BYTES (4 * KIB)
#define LARGEST_BLOCK_BYTES (256 * KIB)

struct arena_block {
    struct arena_block *older;
    size_t size;
    uint8_t bytes[];
};

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_deinit(struct arena *arena)
{
    free_blocks(arena->newest);
    *arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
    if (arena->newest)
        free_blocks(TAKE(arena->newest->older));
    arena->used_bytes = 0;
}

static void *take_bytes(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        out_of_memory(size);
    size = (size + 7) & ~(size_t)7;
    if (!arena->newest || size > arena->newest->size - arena->used_bytes) {
        const size_t usual =
            arena->newest ? MIN(arena->newest->size * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        struct arena_block *block = reallocate(NULL, sizeof(*block) + MAX(size, usual), 1);
        block->older = arena->newest;
        block->size = MAX(size, usual);
        *arena = (struct arena){.newest = block};
    }
    arena->used_bytes += size;
    return arena->newest->bytes + arena->used_bytes - size;
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size))
        out_of_memory(SIZE_MAX);
    return memset(take_bytes(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = take_bytes(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    AUTO_FREE char *text = string_vformat(format, arguments);
    return arena_string(arena, text);
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
