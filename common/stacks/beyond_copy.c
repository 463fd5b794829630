#include "common/stacks/beyond_copy.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cli/units.h"

#include <inttypes.h>

/* Looks may take one part in so many of the time, and run ahead of that by a burst. */
#define LOOK_TIME_PARTS 20
#define LOOK_BURST_NS (5 * NS_PER_MS)
#define LARGE_FRAME_BYTES (8 * KIB)
#define LEAST_NOTED_STACKS 50
#define LEAST_NOTED_PCT 5

static bool read_live_word(struct stack_rest *rest, uint64_t address, uint64_t *word)
{
    struct live_stack *stack = (struct live_stack *)rest;
    if (address < stack->start || address - stack->start + WORD_BYTES > stack->size) {
        stack->start = address - MIN(address % KIB, address);
        stack->size = stack->finder->read_memory(stack->tid, stack->start, stack->bytes,
                                                 sizeof(stack->bytes));
    }
    const struct stack_copy block = {stack->start, {stack->bytes, stack->size}};
    return stack_copy_read(&block, address, word);
}

void live_stack_init(struct live_stack *stack, const struct code_finder *finder, uint32_t tid)
{
    stack->rest.read = read_live_word;
    stack->finder = finder;
    stack->tid = tid;
    stack->start = stack->size = 0;
}

/* A return address of 0 also ends a walk, but memory that was used again is full of those. */
static bool walk_to_root(struct tracker *tracker, const struct walk_input *input)
{
    const walked_frames *sampled = &tracker->walked, *looked = &tracker->looked;
    if (walk_stack(input, &tracker->looked) != WALK_ROOT || looked->count <= sampled->count ||
        vector_last(looked)->site->rule->kind == RULE_DESCRIBED ||
        tracker->sites.provisional.used_bytes)
        return false;
    const struct walked_frame *again = &looked->items[sampled->count - 1];
    return again->pc == vector_last(sampled)->pc &&
           again->stack_pointer == vector_last(sampled)->stack_pointer;
}

/*
 * The last call that the copy shows is read again, to see that the thread is still in it. A large
 * frame cannot wait for that: it may make many calls, and no stack ever gets past it otherwise.
 */
static bool walk_live_stack(struct tracker *tracker)
{
    const walked_frames *sampled = &tracker->walked;
    struct live_stack live;
    live_stack_init(&live, &tracker->options.finder, tracker->draft.raw->tid);
    struct walk_input input = tracker->walk_input;
    input.rest = &live.rest;
    if (sampled->count == 1)
        return walk_to_root(tracker, &input);
    input.memory.size = MIN(input.memory.size,
                            vector_last(sampled)[-1].stack_pointer - sampled->items->stack_pointer);
    if (walk_to_root(tracker, &input))
        return true;
    input.memory = tracker->walk_input.memory;
    return walk_to_root(tracker, &input) && tracker->looked.items[sampled->count].stack_pointer -
                                                    vector_last(sampled)->stack_pointer >=
                                                LARGE_FRAME_BYTES;
}

/* A rewriter knows its runtime's frames only in a sample. */
static bool is_as_walked(const struct tracker *tracker)
{
    const struct stack_draft *draft = &tracker->draft;
    VECTOR_EACH (frame, &draft->stack.frames)
        if (frame->symbol)
            return false;
    return draft->stack.frames.count == draft->kernel_count + tracker->walked.count;
}

bool look_beyond_copy(struct tracker *tracker, struct sighting sample)
{
    const struct stack_draft *draft = &tracker->draft;
    if (!tracker->options.finder.read_memory || !sample.clock_ns || !draft->raw->memory.size ||
        !is_as_walked(tracker) ||
        !stitcher_wants_look(&tracker->stitcher, sample, vector_last(&draft->stack.frames)))
        return true;
    const uint64_t start_ns = monotonic_ns();
    if (tracker->looks_paid_ns > start_ns + LOOK_BURST_NS * LOOK_TIME_PARTS)
        return false;
    const uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (walk_live_stack(tracker)) {
        CLEANUP(captured_stack_deinit) struct captured_stack outer = {0};
        for (size_t i = tracker->walked.count - 1; i < tracker->looked.count; i++)
            vector_push(&outer.frames, frame_of_walk(&tracker->looked.items[i]));
        builder_stack(tracker->builder, &outer, 0);
        stitcher_remember(&tracker->stitcher, (struct sighting){sample.thread, start_ns, true},
                          &outer, 0, tracker->builder);
    }
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    tracker->looks_paid_ns = MAX(tracker->looks_paid_ns, start_ns) + cost_ns * LOOK_TIME_PARTS;
    return true;
}

void note_cut_stack(struct tracker *tracker)
{
    const struct code_site *site = vector_last(&tracker->walked)->site;
    const size_t copy_bytes = tracker->draft.raw->memory.size;
    if (!copy_bytes || site->rule->kind != RULE_DESCRIBED ||
        site->rule->base_offset < (int64_t)MAX(copy_bytes / 2, LARGE_FRAME_BYTES))
        return;
    tracker->large_frame_cuts++;
    if (tracker->has_noted_large_frame || tracker->large_frame_cuts < LEAST_NOTED_STACKS ||
        tracker->large_frame_cuts * 100 < tracker->unwound_count * LEAST_NOTED_PCT)
        return;
    tracker->has_noted_large_frame = true;
    AUTO_FREE char *text = string_format(
        "some stacks are cut because a function in %s (at 0x%" PRIx64 ") has a frame of %s, which "
        "takes them past the part of the stack that a sample copies. 'kreport tree --focus "
        "truncated' names it. Its callers' totals are too low; self costs are right",
        path_basename(builder_module(tracker->builder, site->module)->path), site->address,
        format_size((uint64_t)site->rule->base_offset).text);
    writer_add(builder_writer(tracker->builder), &note_schema,
               &(struct note_record){"large-frame", text});
}
