#include "common/stacks/stitcher.h"

#include "common/base/id_map.h"
#include "common/unwind/walk.h"

/* Direct-mapped: the newest wins, and a frame that was lost has neighbours. */
#define POINT_COUNT (128 * 1024)

struct stitch_point {
    uint64_t key;
    uint32_t callers; /* a stack that reaches its root */
    uint32_t depth;   /* the number of frames in that */
};

void stitcher_deinit(struct stitcher *stitcher)
{
    free(TAKE(stitcher->points));
}

static uint64_t key_of(uint32_t thread, const struct captured_frame *frame)
{
    return hash_number(hash_number(frame->stack_pointer ^ (uint64_t)thread << 40) + frame->pc);
}

bool stitcher_finish(const struct stitcher *stitcher, uint32_t thread, struct captured_stack *stack,
                     uint32_t *root_depth)
{
    for (size_t count = stitcher->points ? stack->frames.count : 0; count > 0; count--) {
        const struct captured_frame *frame = &stack->frames.items[count - 1];
        const uint64_t key = key_of(thread, frame);
        const struct stitch_point *point = &stitcher->points[key % POINT_COUNT];
        if (frame->stack_pointer && point->key == key && point->depth + count <= WALK_DEPTH_LIMIT) {
            stack->frames.count = count;
            stack->root = point->callers;
            *root_depth = point->depth;
            return true;
        }
    }
    return false;
}

void stitcher_remember(struct stitcher *stitcher, uint32_t thread,
                       const struct captured_stack *stack, uint32_t root_depth,
                       const struct builder *builder)
{
    if (!stitcher->points)
        stitcher->points = NEW_ARRAY(struct stitch_point, POINT_COUNT);
    for (size_t index = stack->frames.count; index-- > 0; root_depth++) {
        const struct captured_frame *frame = &stack->frames.items[index];
        const uint64_t key = key_of(thread, frame);
        if (frame->stack_pointer)
            stitcher->points[key % POINT_COUNT] =
                (struct stitch_point){key, builder_callers_of(builder, index), root_depth};
    }
}
