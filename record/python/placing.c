#include "record/python/placing.h"

#define ROOT_COUNT 256
#define ROOT_FRAME_LIMIT 16

/* The native frames that a thread had outside its outermost Python frame. */
struct python_root {
    uint32_t tid, count;
    uint64_t key; /* of that frame's code */
    struct code_place places[ROOT_FRAME_LIMIT];
};

struct placement {
    struct python_placer *placer;
    struct stack_draft *draft;
    const struct python_stack *stack;
    size_t next_native, next_loop;
};

void python_placer_deinit(struct python_placer *placer)
{
    captured_stack_deinit(&placer->placed);
    vector_deinit(&placer->loops);
    vector_deinit(&placer->roots);
}

struct python_library *python_placer_survey(struct python_placer *placer,
                                            const struct stack_draft *draft)
{
    struct python_library *library = NULL;
    placer->loops.count = 0;
    for (size_t i = draft->kernel_count; i < draft->stack.frames.count; i++) {
        const struct captured_frame *frame = &draft->stack.frames.items[i];
        library = library ?: python_library_of(placer->libraries, frame->place.module);
        if (python_role_of(placer->libraries, frame) == PYTHON_ROLE_LOOP)
            vector_push(&placer->loops, (uint32_t)i);
    }
    return library;
}

static bool is_boundary(uint64_t word)
{
    return word & PYTHON_BOUNDARY;
}

/* The trampolines of `python -X perf` stand for the Python frames too. */
static bool is_folded(const struct placement *placement, size_t index)
{
    const struct python_placer *placer = placement->placer;
    const struct captured_frame *frame = &placement->draft->stack.frames.items[index];
    if (placer->keeps_internals || index < placement->draft->kernel_count)
        return false;
    return python_role_of(placer->libraries, frame) != PYTHON_ROLE_FOREIGN ||
           (index && stack_draft_is_generated(placement->draft, frame) &&
            python_role_of(placer->libraries, frame - 1) == PYTHON_ROLE_LOOP);
}

static void add_native_frames(struct placement *placement, size_t end)
{
    for (; placement->next_native < end; placement->next_native++)
        if (!is_folded(placement, placement->next_native))
            vector_push(&placement->placer->placed.frames,
                        placement->draft->stack.frames.items[placement->next_native]);
}

/* The native frame that holds an address of the stack. The outermost takes all above. */
static size_t frame_holding(const struct placement *placement, uint64_t address)
{
    const struct captured_stack *native = &placement->draft->stack;
    size_t index = MAX(placement->next_native, placement->draft->kernel_count + 1) - 1;
    while (index + 1 < native->frames.count &&
           native->frames.items[index + 1].stack_pointer <= address)
        index++;
    return index;
}

/* Past the native frame that runs the next Python frames. `boundary` follows those, or is 0. */
static size_t find_host(struct placement *placement, uint64_t boundary)
{
    const struct stack_draft *draft = placement->draft;
    const u32_vector *loops = &placement->placer->loops;
    if (python_word_value(boundary) && draft->unwound && !placement->stack->is_approximate)
        return MIN(frame_holding(placement, python_word_value(boundary)) + 1,
                   draft->stack.frames.count);
    if (placement->next_loop < loops->count)
        return loops->items[placement->next_loop++] + 1;
    return draft->end == WALK_ROOT && loops->count ? 0 : draft->stack.frames.count;
}

static void add_python_frames(struct placement *placement, size_t first, size_t end)
{
    struct python_placer *placer = placement->placer;
    const struct python_stack *stack = placement->stack;
    for (size_t i = first; i < end; i++) {
        struct captured_frame frame = {.place.module = placer->module};
        if (python_codes_frame(stack->codes, stack->words[i], placement->draft->segment, &frame))
            vector_push(&placer->placed.frames, frame);
    }
}

static size_t count_boundaries(const struct python_stack *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += is_boundary(stack->words[i]);
    return count;
}

/* A call of the loop that is just beginning or ending has no Python frame. */
static void add_calls(struct placement *placement, bool has_boundaries)
{
    const struct python_stack *stack = placement->stack;
    const size_t call_count = has_boundaries ? count_boundaries(stack) : stack->count;
    placement->next_loop = placement->draft->end == WALK_ROOT && stack->is_whole &&
                           placement->placer->loops.count == call_count + 1;
    for (size_t first = 0, end; first < stack->count; first = end + has_boundaries) {
        end = first + !has_boundaries;
        while (has_boundaries && end < stack->count && !is_boundary(stack->words[end]))
            end++;
        const uint64_t boundary = has_boundaries && end < stack->count ? stack->words[end] : 0;
        const size_t past_host = find_host(placement, boundary);
        const bool is_inside = past_host && placement->placer->keeps_internals &&
                               past_host < placement->draft->stack.frames.count;
        add_native_frames(placement, past_host - is_inside);
        add_python_frames(placement, first, end);
    }
}

static struct python_root *root_of(const struct placement *placement, uint64_t *key)
{
    const struct python_stack *stack = placement->stack;
    size_t end = stack->count;
    while (end > 1 && is_boundary(stack->words[end - 1]))
        end--;
    *key = stack->words[end - 1] >> PYTHON_POSITION_BITS;
    if (!placement->placer->roots.count)
        vector_resize(&placement->placer->roots, ROOT_COUNT);
    return &placement->placer->roots.items[placement->draft->raw->tid % ROOT_COUNT];
}

static void add_root(struct placement *placement)
{
    const struct captured_stack *placed = &placement->placer->placed;
    const size_t first = placed->frames.count;
    add_native_frames(placement, placement->draft->stack.frames.count);
    uint64_t key;
    struct python_root *root = root_of(placement, &key);
    if (placed->frames.count - first > ROOT_FRAME_LIMIT)
        return;
    root->tid = placement->draft->raw->tid;
    root->key = key;
    root->count = 0;
    for (size_t i = first; i < placed->frames.count; i++)
        root->places[root->count++] = placed->frames.items[i].place;
}

/* The Python frames go on where the native ones were cut, and any C code between them is unseen. */
static void recall_root(struct placement *placement)
{
    struct stack_draft *draft = placement->draft;
    uint64_t key;
    const struct python_root *root = root_of(placement, &key);
    if (placement->next_native < draft->stack.frames.count || root->tid != draft->raw->tid ||
        root->key != key) {
        add_native_frames(placement, draft->stack.frames.count);
        draft->end = WALK_STUCK;
        return;
    }
    for (size_t i = 0; i < root->count; i++)
        vector_push(&placement->placer->placed.frames, (struct captured_frame){root->places[i]});
    draft->end = WALK_ROOT;
    draft->is_inferred = true;
}

/* Time in the interpreter's own code belongs to the function that it was running. */
static void place_leaf(struct placement *placement)
{
    const struct python_stack *stack = placement->stack;
    if (!is_folded(placement, 0))
        return;
    for (size_t i = 0; i < stack->count && !placement->placer->placed.frames.count; i++)
        if (!is_boundary(stack->words[i]))
            add_python_frames(placement, i, i + 1);
    if (placement->placer->placed.frames.count)
        placement->draft->stack.frames.items[0] = placement->placer->placed.frames.items[0];
}

void python_placer_place(struct python_placer *placer, struct stack_draft *draft,
                         const struct python_stack *stack)
{
    const size_t boundary_count = count_boundaries(stack);
    if (boundary_count == stack->count)
        return;
    if (!placer->module)
        placer->module = tracker_add_symbolic_module(placer->libraries->tracker, "[python]");
    struct placement placement = {placer, draft, stack};
    placer->placed.frames.count = 0;
    if (draft->is_leaf_only) {
        place_leaf(&placement);
        return;
    }
    add_calls(&placement, boundary_count);
    if (!stack->is_whole)
        draft->end = WALK_STUCK;
    else if (draft->end == WALK_ROOT)
        add_root(&placement);
    else
        recall_root(&placement);
    draft->is_inferred |= stack->is_approximate;
    const struct captured_stack native = draft->stack;
    draft->stack = placer->placed;
    placer->placed = native;
}
