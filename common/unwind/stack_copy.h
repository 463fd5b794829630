/* The part of a thread's stack that came with a sample. */
#pragma once

#include "common/unwind/arch.h"

/* A way to read what lies above a copy. */
struct stack_rest {
    bool (*read)(struct stack_rest *rest, uint64_t address, uint64_t *word);
};

struct stack_copy {
    uint64_t start; /* the stack pointer */
    struct bytes bytes;
    struct stack_rest *rest; /* or NULL */
};

/* What there is from an address up; empty outside the copy. */
static inline struct bytes stack_copy_from(const struct stack_copy *copy, uint64_t address)
{
    const uint64_t offset = address - copy->start;
    if (offset >= copy->bytes.size)
        return (struct bytes){0};
    return (struct bytes){copy->bytes.data + offset, copy->bytes.size - offset};
}

/* Leaves *word alone when it fails. */
static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    const struct bytes rest = stack_copy_from(copy, address);
    if (rest.size < WORD_BYTES)
        return copy->rest && address >= copy->start && copy->rest->read(copy->rest, address, word);
    memcpy(word, rest.data, WORD_BYTES);
    return true;
}
