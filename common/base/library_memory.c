/*
 * Replaces malloc(), calloc() and realloc() in every tool, for its libraries too. They pass each
 * call on to the next allocator, so free() needs no change and a preloaded one stays in use.
 *
 * There are two reasons, and the libraries offer no hook for either:
 * - When an allocation fails, libdw crashes, and regexec() and lz4 answer as if nothing matched or
 *   the data were damaged. Here a failure ends in out_of_memory(), as memory.h promises.
 *   tests/e2e/faults.bats holds the tools to that.
 * - libdw allocates what a file's unwinding rules claim, and a few damaged bytes can claim
 *   gigabytes. library_memory_ration() bounds that.
 *
 * It is left out under AddressSanitizer, which needs the three names for itself, and is in none of
 * the libraries that are loaded into a target.
 */
#include "common/base/library_memory.h"

#include "common/base/memory.h"

#include <dlfcn.h>

static _Thread_local size_t ration_bytes = LIBRARY_MEMORY_UNLIMITED;

void library_memory_ration(size_t bytes)
{
    ration_bytes = bytes;
}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer)

/* A larger request may be a size that a damaged file claims, and the library rejects that file. */
#define TRUSTED_REQUEST_BYTES (16 * MIB)

#define UNRATIONED_REQUEST_BYTES 256

static bool within_ration(size_t count, size_t size)
{
    size_t bytes = 0;
    if (ration_bytes == LIBRARY_MEMORY_UNLIMITED || __builtin_mul_overflow(count, size, &bytes) ||
        bytes <= UNRATIONED_REQUEST_BYTES)
        return true;
    if (bytes > ration_bytes)
        return false;
    ration_bytes -= bytes;
    return true;
}

static void *checked(void *memory, size_t count, size_t size)
{
    if (!memory && count && size && size <= TRUSTED_REQUEST_BYTES / count)
        out_of_memory(count * size);
    return memory;
}

#ifdef KPROF_STATIC /* through the linker's --wrap */

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
#define SYMBOL(name) __asm__("__wrap_" #name)

static bool find_allocator(void)
{
    return true;
}

#else

static void *(*real_malloc)(size_t size);
static void *(*real_calloc)(size_t count, size_t size);
static void *(*real_realloc)(void *memory, size_t size);
#define SYMBOL(name) __asm__(#name)

/*
 * The first allocation comes before the second thread. Up to glibc 2.33, dlsym() itself calls
 * calloc(), and does without if that fails.
 */
static bool find_allocator(void)
{
    static volatile bool begun;
    if (!begun) {
        begun = true;
        real_malloc = dlsym(RTLD_NEXT, "malloc");
        real_calloc = dlsym(RTLD_NEXT, "calloc");
        real_realloc = dlsym(RTLD_NEXT, "realloc");
    }
    return real_realloc;
}

#endif

void *checked_malloc(size_t size) SYMBOL(malloc);
void *checked_calloc(size_t count, size_t size) SYMBOL(calloc);
void *checked_realloc(void *memory, size_t size) SYMBOL(realloc);

void *checked_malloc(size_t size)
{
    return find_allocator() && within_ration(1, size) ? checked(real_malloc(size), 1, size) : NULL;
}

void *checked_calloc(size_t count, size_t size)
{
    return find_allocator() && within_ration(count, size)
               ? checked(real_calloc(count, size), count, size)
               : NULL;
}

void *checked_realloc(void *memory, size_t size)
{
    return find_allocator() && within_ration(1, size) ? checked(real_realloc(memory, size), 1, size)
                                                      : NULL;
}

#endif
