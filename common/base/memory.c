#include "common/base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define HUGE_HEAP_BYTES (16 * MIB)

void *allocate(size_t count, size_t item_size)
{
    void *memory = calloc(MAX(count, 1), MAX(item_size, 1));
    if (!memory)
        out_of_memory(count * item_size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t item_size)
{
    void *moved = reallocarray(memory, MAX(count, 1), MAX(item_size, 1));
    if (!moved)
        out_of_memory(count * item_size);
    return moved;
}

void memory_prefer_huge_pages(void)
{
    /* Larger blocks keep mappings of their own, which grow without being copied. */
    mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_BYTES);
    mallopt(M_TOP_PAD, HUGE_HEAP_BYTES);
    const uintptr_t earlier_end = (uintptr_t)sbrk(0);
    void *volatile extension = malloc(MIB);
    const uintptr_t first_free = (uintptr_t)extension, end = (uintptr_t)sbrk(0);
    free(extension);
    /* malloc() has written just beyond the extension, and a page in use cannot become huge. */
    const uintptr_t start = (first_free + MIB + KIB + HUGE_PAGE_BYTES) & ~(HUGE_PAGE_BYTES - 1);
    /* What lies before the first huge page would fault every 4 KiB, so it is left idle. */
    static void *volatile gap UNUSED;
    if (end > earlier_end && start < end && madvise((void *)start, end - start, MADV_HUGEPAGE) == 0)
        gap = malloc(start - first_free);
    mallopt(M_TOP_PAD, 128 * KIB);
}

char *string_copy(const char *text)
{
    return string_copy_bytes(text, strlen(text));
}

char *string_copy_bytes(const void *bytes, size_t size)
{
    char *copy = reallocate(NULL, size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory(strlen(format));
    return text;
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}
