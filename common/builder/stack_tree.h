/*
 * Gives stacks their ids, as nodes of a prefix tree. Only the nodes used lately are remembered: one
 * that comes back after it was forgotten is defined again.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/base/vector.h"
#include "common/builder/history.h"
#include "common/format/writer.h"

/* Fill in the writer and the limit, and leave the rest zero. */
struct stack_tree {
    struct writer *writer;
    size_t generation_limit;
    struct segment_history *history; /* or NULL */
    struct id_map young, old;
    VECTOR(struct stack_entry) path; /* the last stack, root first: the next one is much like it */
};

/* Two generations of this many nodes take 24 MB. */
#define STACK_GENERATION_LIMIT (768 * 1024 - 1)

void stack_tree_deinit(struct stack_tree *tree);

uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, uint32_t frame);
/* The stack of these frames, innermost first, under `root`. Afterwards `path` has each prefix. */
uint32_t stack_tree_add(struct stack_tree *tree, uint32_t root, const uint32_t *frames,
                        size_t count);
