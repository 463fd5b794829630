/* Reads an interpreter's frames and code from outside, some time after the sample. */
#pragma once

#include "record/live/target_memory.h"
#include "record/python/codes.h"

struct python_reader {
    const struct target_memory *memory;
    const struct python_runtime *runtime;
    struct python_codes *codes; /* learns each code object that is met */
};

/* False unless a code object is at that address. */
bool python_reader_code(const struct python_reader *reader, uint64_t address,
                        struct python_code *code);
/* Copies one that the kernel saw, if it is still there, under the key that the kernel gave it. */
void python_reader_mend(const struct python_reader *reader, const struct python_code_copy *seen);
/* The state of the thread that has this stack pointer and runs Python; or 0. */
uint64_t python_reader_find_thread(const struct python_reader *reader, uint64_t stack_pointer);
/* Replaces the words by the thread's as they are now. True if they reach its outermost frame. */
bool python_reader_walk(const struct python_reader *reader, uint64_t thread, u64_vector *words);
