/* Puts an input's stacks into the profile's one prefix tree. */
#include "common/profile/passes.h"
#include "common/profile/state.h"

/*
 * A stack that is there twice costs memory, and nothing else. One recording repeats stacks only
 * when it is very long, so up to this many are taken without looking for their like.
 */
#define UNINDEXED_STACKS (UINT32_C(1) << 20)

static uint32_t intern_stack(struct profile *profile, struct stack stack)
{
    struct id_map *index = &profile->state->stack_index;
    const uint32_t next = (uint32_t)profile->stacks.count;
    if (profile->state->merging || next >= UNINDEXED_STACKS) {
        if (!index->count)
            for (uint32_t i = STACK_DAMAGED + 1; i < next; i++)
                id_map_set(
                    index,
                    key_pair(profile->stacks.items[i].parent, profile->stacks.items[i].frame), i);
        const uint32_t found = id_map_intern(index, key_pair(stack.parent, stack.frame), next);
        if (found != next)
            return found;
    }
    vector_push(&profile->stacks, stack);
    return next;
}

void load_stacks(struct profile *profile, const struct input *input)
{
    struct input_source *source = input->source;
    id_table_set(&source->stacks, STACK_EMPTY, STACK_EMPTY);
    id_table_set(&source->stacks, STACK_TRUNCATED, STACK_TRUNCATED);
    reader_rewind(source->reader, RECORD_BIT(RECORD_STACKS));
    for (struct record record; input_next_record(input, &record);) {
        struct stack_reader stacks = stack_reader_over(record.payload);
        while (stack_reader_next(&stacks)) {
            const struct stack stack = {
                id_table_get(&source->stacks, stacks.stack.parent, STACK_DAMAGED),
                id_table_get(&source->frames, stacks.stack.frame, 0)};
            if (stacks.stack.id < source->stacks.next_id) {
                cursor_fail(&stacks.cursor);
                break;
            }
            id_table_set(&source->stacks, stacks.stack.id, intern_stack(profile, stack));
        }
        source->malformed_records += stacks.cursor.failed;
    }
}

/*
 * Keeping every input's table would make memory follow the sum of their stacks, so when merging it
 * is made again for each pass. Every stack is in the index by then, and the profile does not
 * change.
 */
void input_begin_pass(const struct profile *profile, const struct input *input, record_types types)
{
    if (!input->source->stacks.count)
        load_stacks((struct profile *)profile, input);
    reader_rewind(input->source->reader, types);
}

void input_end_pass(const struct profile *profile, const struct input *input)
{
    if (profile->state->merging)
        id_table_deinit(&input->source->stacks);
    input_file_release(&input->source->file, SIZE_MAX);
}
