/* The call chain that the kernel takes itself, by its own unwinder and by frame pointers. */
#pragma once

#include "common/unwind/arch.h"

/* Addresses, innermost first. The first of each part is a pc, and the others return addresses. */
struct call_chain {
    struct bytes kernel, user;
};

struct call_chain call_chain_split(struct bytes entries);

static inline size_t chain_length(struct bytes part)
{
    return part.size / WORD_BYTES;
}

static inline uint64_t chain_entry(struct bytes part, size_t index)
{
    uint64_t entry;
    memcpy(&entry, part.data + index * WORD_BYTES, WORD_BYTES);
    return entry;
}
