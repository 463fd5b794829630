/*
 * Finishes stacks that outgrew the copied memory. A thread that is at the same return address with
 * the same stack pointer as before has very likely come there by the same calls. A zeroed stitcher
 * is empty, and its size is fixed.
 */
#pragma once

#include "common/builder/builder.h"

struct stitcher {
    struct stitch_point *points;
};

/* Leaves it empty. */
void stitcher_deinit(struct stitcher *stitcher);

/*
 * Hangs the stack under the callers of its outermost frame whose callers are known, drops the
 * frames beyond that one, and leaves the number of those callers in *root_depth. `thread` is any
 * number that no other thread has.
 */
bool stitcher_finish(const struct stitcher *stitcher, uint32_t thread, struct captured_stack *stack,
                     uint32_t *root_depth);
/* For a stack that reaches its thread's root, and that the builder has just been given. */
void stitcher_remember(struct stitcher *stitcher, uint32_t thread,
                       const struct captured_stack *stack, uint32_t root_depth,
                       const struct builder *builder);
