/* The stacks that the page needs, with their frames, and the functions and files that those name.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/profile/profile.h"
#include "common/profile/stack_set.h"

struct page_tree {
    const struct profile *profile;
    struct stack_set stacks; /* numbered once they are appended. STACK_EMPTY is the first */
    bool *functions, *files; /* by id: whether the appended frames name it */
};

void page_tree_init(struct page_tree *tree, const struct profile *profile);
void page_tree_deinit(struct page_tree *tree);

/* With its callers. */
void page_tree_add(struct page_tree *tree, uint32_t stack);

/*
 * Three lists, as digits.h has them, each after its length and in the profile's order:
 *
 *     places: 2 * function + inlined, file, line, module
 *     frames: how many places, and their indexes from the outermost in
 *     stacks: 2 * frame + branches, and with `branches` how far back the parent is; else it is the
 *             one before. Frames count from 1, and 0 is the last that the parent's frame called.
 *
 * STACK_EMPTY counts in the length, but is not written.
 */
void page_tree_append(struct page_tree *tree, struct buffer *text);
