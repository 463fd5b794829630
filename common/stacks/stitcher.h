/*
 * Finishes stacks that outgrew the copied memory, where the evidence singles out their callers.
 *
 * A point is a thread at one return address with one stack pointer. Different callers can lead to
 * the same point, so having been there before proves little. A stack that ends at a point gets that
 * point's callers only if they were seen before the sample, and either were seen again after it, or
 * are the only ones ever seen and the frame's fingerprint is unchanged. A point whose callers have
 * changed twice is never used again. A zeroed stitcher is empty, and its size is fixed.
 */
#pragma once

#include "common/builder/builder.h"

struct stitcher {
    struct stitch_point *points;
};

/* A thread's stack at one moment. */
struct sighting {
    uint32_t thread;   /* any number that no other thread has */
    uint64_t clock_ns; /* 0 in all of them, if they come in the order of their times */
    bool is_look;      /* at the running thread, and so ahead of the samples */
};

/* Leaves it empty. */
void stitcher_deinit(struct stitcher *stitcher);

/* Whether a look at the thread could add to what is known of this outermost frame. */
bool stitcher_wants_look(const struct stitcher *stitcher, struct sighting sample,
                         const struct captured_frame *frame);
/* Hangs the stack under its outermost frame's callers, and leaves their number in *root_depth. */
bool stitcher_finish(const struct stitcher *stitcher, struct sighting sample,
                     struct captured_stack *stack, uint32_t *root_depth);
/*
 * For a stack that the builder has just been given, and that reaches its thread's root. With a
 * `root_depth` it was stitched, and its outermost frame is no evidence.
 */
void stitcher_remember(struct stitcher *stitcher, struct sighting sighting,
                       const struct captured_stack *stack, uint32_t root_depth,
                       const struct builder *builder);
