/*
 * Finishes stacks that outgrew the copied memory. A thread that is at the same return address with
 * the same stack pointer as before has very likely come there by the same calls. A zeroed stitcher
 * is empty, and its size is fixed.
 */
#pragma once

#include "common/unwind/walk.h"

/* A stack that reaches its root, and the number of frames in it. */
struct rooted_stack {
    uint32_t id;
    uint32_t depth;
};

struct stitcher {
    struct stitch_point *points;
};

void stitcher_deinit(struct stitcher *stitcher);

/* `thread` is any number that no other thread has. */
void stitcher_remember(struct stitcher *stitcher, uint32_t thread, const struct walked_frame *frame,
                       struct rooted_stack callers);
bool stitcher_recall(const struct stitcher *stitcher, uint32_t thread,
                     const struct walked_frame *frame, struct rooted_stack *callers);
