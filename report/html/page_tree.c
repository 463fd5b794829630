#include "report/html/page_tree.h"

#include "common/base/interner.h"
#include "report/html/digits.h"

struct tree_place {
    uint32_t function, inlined, file, line, module;
};

void page_tree_init(struct page_tree *tree, const struct profile *profile)
{
    *tree = (struct page_tree){profile, .functions = NEW_ARRAY(bool, profile->functions.count),
                               .files = NEW_ARRAY(bool, profile->files.count)};
    stack_set_init(&tree->stacks, profile->stacks.count);
    stack_set_add(&tree->stacks, STACK_EMPTY);
}

void page_tree_deinit(struct page_tree *tree)
{
    stack_set_deinit(&tree->stacks);
    free(tree->functions);
    free(tree->files);
}

void page_tree_add(struct page_tree *tree, uint32_t stack)
{
    for (; !stack_set_has(&tree->stacks, stack); stack = tree->profile->stacks.items[stack].parent)
        stack_set_add(&tree->stacks, stack);
}

/* Gives each frame in use a number from 1, in their order, and returns how many there are. */
static uint32_t number_frames(const struct page_tree *tree, uint32_t *numbers)
{
    const struct profile *profile = tree->profile;
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        numbers[profile->stacks.items[stack].frame] |= stack_set_has(&tree->stacks, stack);
    uint32_t count = 0;
    for (size_t frame = 0; frame < profile->frames.count; frame++)
        numbers[frame] = numbers[frame] ? ++count : 0;
    return count;
}

static void append_frame(const struct profile *profile, const struct frame *frame,
                         struct interner *places, struct buffer *text)
{
    digits_append(text, frame->location_count);
    for (uint32_t level = frame->location_count; level-- > 0;) {
        const struct location *at = &frame_innermost(profile, frame)[level];
        const struct tree_place place = {at->function, at->inlined, at->file, at->line,
                                         frame->module};
        digits_append(text, interner_add(places, &place, sizeof(place)) - 1);
    }
}

static void append_places(struct page_tree *tree, const struct interner *places,
                          struct buffer *text)
{
    digits_append(text, places->keys.count);
    for (uint32_t number = 1; number <= places->keys.count; number++) {
        const struct tree_place *place = interner_key(places, number);
        digits_append(text, UINT64_C(2) * place->function + place->inlined);
        digits_append(text, place->file);
        digits_append(text, place->line);
        digits_append(text, place->module);
        tree->functions[place->function] = tree->files[place->file] = true;
    }
}

static void append_stacks(struct page_tree *tree, const uint32_t *frame_numbers,
                          uint32_t frame_count, struct buffer *text)
{
    const struct stack *stacks = tree->profile->stacks.items;
    AUTO_FREE uint32_t *last_callees = NEW_ARRAY(uint32_t, frame_count + 1);
    digits_append(text, stack_set_number(&tree->stacks));
    for (uint32_t stack = STACK_EMPTY + 1; stack < tree->profile->stacks.count; stack++) {
        if (!stack_set_has(&tree->stacks, stack))
            continue;
        const uint32_t parent = stacks[stack].parent, frame = frame_numbers[stacks[stack].frame];
        const uint32_t back =
            stack_set_rank(&tree->stacks, stack) - stack_set_rank(&tree->stacks, parent);
        uint32_t *last_callee = &last_callees[parent ? frame_numbers[stacks[parent].frame] : 0];
        digits_append(text, UINT64_C(2) * (frame == *last_callee ? 0 : frame) + (back > 1));
        if (back > 1)
            digits_append(text, back);
        *last_callee = frame;
    }
}

void page_tree_append(struct page_tree *tree, struct buffer *text)
{
    const struct profile *profile = tree->profile;
    AUTO_FREE uint32_t *frame_numbers = NEW_ARRAY(uint32_t, profile->frames.count);
    const uint32_t frame_count = number_frames(tree, frame_numbers);
    CLEANUP(interner_deinit) struct interner places = {0};
    AUTO_BUFFER struct buffer frames = {0};
    digits_append(&frames, frame_count);
    for (size_t i = 0; i < profile->frames.count; i++)
        if (frame_numbers[i])
            append_frame(profile, &profile->frames.items[i], &places, &frames);
    append_places(tree, &places, text);
    buffer_append(text, frames.data, frames.size);
    append_stacks(tree, frame_numbers, frame_count, text);
}
