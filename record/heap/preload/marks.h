/* The counted blocks in order of address, and which of them a pointer has been found to. */
#pragma once

#include "record/heap/preload/blocks.h"
#include "record/heap/preload/memory_map.h"
#include "record/heap/preload/real.h"

/* It takes 12 bytes a block. The caller holds all locks of the table. */
struct block_marks {
    struct memory_map map;
    uint64_t *blocks; /* each an address, shifted to make room for its marks */
    size_t count;
    uint32_t *pending; /* those that are reached, and not yet looked into */
    size_t pending_count;
    uintptr_t lowest, highest;
};

/* With an open map. False if there is no memory. It must be deinitialised then too. */
bool marks_init(struct block_marks *marks);
void marks_deinit(struct block_marks *marks);

/* These three say what is reachable by itself. Counted blocks within a range are left out. */
void marks_add_words(struct block_marks *marks, const uint64_t *words, size_t count);
void marks_add_range(struct block_marks *marks, uintptr_t start, uintptr_t end);
void marks_add_allocated_by(struct block_marks *marks, struct address_span callers);

/* Follows pointers from all that, and adds the blocks that remain to their sites. */
void marks_finish(struct block_marks *marks);
