#include "common/stacks/stitcher.h"

#include "common/base/id_map.h"
#include "common/unwind/walk.h"

/* Direct-mapped: the newest wins. */
#define POINT_COUNT (64 * 1024)
/* One change of callers is a program's next phase. A second may be one of thousands unseen. */
#define HOPELESS_CHANGES 2

struct stitch_point {
    uint64_t key;
    uint64_t since_ns;  /* when these callers were first seen */
    uint64_t looked_ns; /* and when a look last found them; or 0 */
    uint32_t fingerprint;
    uint32_t callers; /* a stack that reaches its root */
    uint16_t depth;   /* the number of frames in that */
    uint8_t changes;
    bool fingerprint_varies; /* under the same callers, so that it says nothing of them */
};

void stitcher_deinit(struct stitcher *stitcher)
{
    free(TAKE(stitcher->points));
}

static uint64_t key_of(uint32_t thread, const struct captured_frame *frame)
{
    return hash_number(hash_number(frame->stack_pointer ^ (uint64_t)thread << 40) + frame->pc);
}

static const struct stitch_point *find_point(const struct stitcher *stitcher, uint32_t thread,
                                             const struct captured_frame *frame)
{
    const uint64_t key = key_of(thread, frame);
    const struct stitch_point *point =
        stitcher->points && frame->stack_pointer ? &stitcher->points[key % POINT_COUNT] : NULL;
    return point && point->key == key ? point : NULL;
}

bool stitcher_wants_look(const struct stitcher *stitcher, struct sighting sample,
                         const struct captured_frame *frame)
{
    const struct stitch_point *point = find_point(stitcher, sample.thread, frame);
    return !point || (point->changes < HOPELESS_CHANGES && point->looked_ns <= sample.clock_ns);
}

static bool singles_out_callers(const struct stitch_point *point, struct sighting sample,
                                const struct captured_frame *frame)
{
    if (point->changes >= HOPELESS_CHANGES || point->since_ns > sample.clock_ns)
        return false;
    const bool is_unchanged = point->fingerprint == frame->fingerprint;
    if (point->looked_ns > sample.clock_ns)
        return is_unchanged || point->fingerprint_varies;
    return is_unchanged && !point->changes;
}

/* Only the outermost frame will do: an inner one's callers would contradict what the copy shows. */
bool stitcher_finish(const struct stitcher *stitcher, struct sighting sample,
                     struct captured_stack *stack, uint32_t *root_depth)
{
    if (!stack->frames.count)
        return false;
    const struct captured_frame *frame = vector_last(&stack->frames);
    const struct stitch_point *point = find_point(stitcher, sample.thread, frame);
    if (!point || !singles_out_callers(point, sample, frame) ||
        point->depth + stack->frames.count > WALK_DEPTH_LIMIT)
        return false;
    stack->root = point->callers;
    *root_depth = point->depth;
    return true;
}

static void observe(struct stitch_point *point, struct stitch_point seen)
{
    if (point->key != seen.key) {
        *point = seen;
    } else if (point->callers != seen.callers) {
        seen.changes = MIN(point->changes + 1, HOPELESS_CHANGES);
        *point = seen;
    } else {
        point->fingerprint_varies |= point->fingerprint != seen.fingerprint;
        point->fingerprint = seen.fingerprint;
        point->looked_ns = MAX(point->looked_ns, seen.looked_ns);
        if (!point->changes)
            point->since_ns = MIN(point->since_ns, seen.since_ns);
    }
}

/* A look starts in a frame that the sample shows. What matters is since when its caller is known.
 */
static uint64_t known_since_ns(const struct stitcher *stitcher, struct sighting sighting,
                               const struct captured_stack *stack, size_t index)
{
    const struct stitch_point *caller =
        sighting.is_look && index == 0 && stack->frames.count > 1
            ? find_point(stitcher, sighting.thread, &stack->frames.items[1])
            : NULL;
    return caller && !caller->changes ? caller->since_ns : sighting.clock_ns;
}

void stitcher_remember(struct stitcher *stitcher, struct sighting sighting,
                       const struct captured_stack *stack, uint32_t root_depth,
                       const struct builder *builder)
{
    if (!stitcher->points)
        stitcher->points = NEW_ARRAY(struct stitch_point, POINT_COUNT);
    const size_t count = stack->frames.count;
    /* On a busy server each point is a cache miss. */
    VECTOR_EACH (frame, &stack->frames)
        __builtin_prefetch(&stitcher->points[key_of(sighting.thread, frame) % POINT_COUNT], 1);
    for (size_t index = count - (root_depth > 0); index-- > 0;) {
        const struct captured_frame *frame = &stack->frames.items[index];
        const uint64_t key = key_of(sighting.thread, frame);
        if (frame->stack_pointer)
            observe(&stitcher->points[key % POINT_COUNT],
                    (struct stitch_point){
                        .key = key,
                        .since_ns = known_since_ns(stitcher, sighting, stack, index),
                        .looked_ns = sighting.is_look ? sighting.clock_ns : 0,
                        .fingerprint = frame->fingerprint,
                        .callers = builder_callers_of(builder, index),
                        .depth = (uint16_t)(root_depth + count - 1 - index),
                    });
    }
}
