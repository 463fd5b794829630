#include "common/stacks/stitcher.h"

#include "common/base/id_map.h"

/* Direct-mapped: the newest wins, and a frame that was lost has neighbours. */
#define POINT_COUNT (128 * 1024)

struct stitch_point {
    uint64_t key;
    struct rooted_stack callers;
};

void stitcher_deinit(struct stitcher *stitcher)
{
    free(TAKE(stitcher->points));
}

static uint64_t key_of(uint32_t thread, const struct walked_frame *frame)
{
    return hash_number(hash_number(frame->stack_pointer ^ (uint64_t)thread << 40) + frame->pc);
}

void stitcher_remember(struct stitcher *stitcher, uint32_t thread, const struct walked_frame *frame,
                       struct rooted_stack callers)
{
    if (!stitcher->points)
        stitcher->points = NEW_ARRAY(struct stitch_point, POINT_COUNT);
    const uint64_t key = key_of(thread, frame);
    stitcher->points[key % POINT_COUNT] = (struct stitch_point){key, callers};
}

bool stitcher_recall(const struct stitcher *stitcher, uint32_t thread,
                     const struct walked_frame *frame, struct rooted_stack *callers)
{
    const uint64_t key = key_of(thread, frame);
    if (!stitcher->points || stitcher->points[key % POINT_COUNT].key != key)
        return false;
    *callers = stitcher->points[key % POINT_COUNT].callers;
    return true;
}
