#include "common/builder/frames.h"

void captured_stack_splice(struct captured_stack *stack, size_t index, size_t removed,
                           const struct captured_frame *frames, size_t count)
{
    const size_t outer_count = stack->frames.count - index - removed;
    vector_reserve(&stack->frames, index + count + outer_count);
    struct captured_frame *place = stack->frames.items + index;
    memmove(place + count, place + removed, outer_count * sizeof(*place));
    for (size_t i = 0; i < count; i++)
        place[i] = frames[i];
    stack->frames.count = index + count + outer_count;
}
