/*
 * Allocation that does not return failure. When memory runs out, these call out_of_memory(), which
 * each program defines beside its main(). A recording stays readable then: it is whole up to its
 * last frame at every moment. library_memory.c does the same for malloc() itself.
 */
#pragma once

#include "common/base/macros.h"

#include <stdarg.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull))

_Noreturn void out_of_memory(size_t wanted_bytes);

/* Zeroed room for count items. */
NEVER_NULL void *allocate(size_t count, size_t item_size);
/* Like realloc: what is added is not zeroed. */
NEVER_NULL void *reallocate(void *memory, size_t count, size_t item_size);
#define NEW(type) ((type *)allocate(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate((count), sizeof(type)))

/*
 * For a short-lived program that is about to fill megabytes: serves the next of them from huge
 * pages, where the kernel has those. Page faults are otherwise a fifth of a large report's time.
 */
void memory_prefer_huge_pages(void);

NEVER_NULL char *string_copy(const char *text);
/* Copies exactly size bytes and adds a NUL. */
NEVER_NULL char *string_copy_bytes(const void *bytes, size_t size);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *string_vformat(const char *format, va_list arguments);

/* The text that the calling function's own format and arguments make, to be freed. */
#define FORMAT_ARGUMENTS(format)                          \
    ({                                                    \
        va_list arguments_;                               \
        va_start(arguments_, format);                     \
        char *text_ = string_vformat(format, arguments_); \
        va_end(arguments_);                               \
        text_;                                            \
    })

static inline void free_variable(void *variable)
{
    free(*(void **)variable);
}
#define AUTO_FREE CLEANUP(free_variable)
