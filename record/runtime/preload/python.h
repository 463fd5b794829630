/*
 * The calling thread's Python frames, as the words of record/python/cpython/words.h. Only the
 * thread itself changes them, so they are read in place, with or without the GIL. The thread must
 * have a slot, and keep its signal handlers out.
 */
#pragma once

#include "record/runtime/preload/runtime.h"

/* The loader binds this if the program, or a library that it was linked with, is an interpreter. */
extern const char python_runtime_export[] __asm__("_PyRuntime") __attribute__((weak));

INLINE bool python_is_present(void)
{
    return UNLIKELY(python_runtime_export != NULL);
}

/* 0 if it has no frames. */
uint64_t python_stack_hash(struct runtime_thread *thread, size_t limit);
/*
 * Appends them to `*depth` return addresses, and returns their hash. If there is no room for all,
 * they and the addresses each get half, and *is_whole is cleared for addresses that are dropped.
 */
uint64_t python_stack_append(struct runtime_thread *thread, uint64_t *words, uint32_t *depth,
                             bool *is_whole, size_t limit);
