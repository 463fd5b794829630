/*
 * Puts an input's stacks into the profile's one prefix tree. A stack that is there twice costs
 * memory and nothing else, so those of the first input are taken without looking for their like.
 */
#include "common/profile/state.h"

/*
 * Keeping every input's ids would make memory follow the sum of their stacks. Beyond this many,
 * each pass looks them up again.
 */
#define KEPT_STACK_IDS (UINT32_C(1) << 19)

/* The stack's slot in the index, or the free one where it belongs. */
static uint32_t *index_slot(const struct profile *profile, struct stack stack)
{
    const u32_vector *index = &profile->state->stack_index;
    const size_t mask = index->count - 1;
    for (size_t at = hash_number(key_pair(stack.parent, stack.frame));; at++) {
        uint32_t *slot = &index->items[at & mask];
        const struct stack *known = &profile->stacks.items[*slot];
        if (!*slot || (known->parent == stack.parent && known->frame == stack.frame))
            return slot;
    }
}

static void grow_index(struct profile *profile)
{
    size_t capacity = 1024;
    while (capacity <= 2 * profile->stacks.count)
        capacity *= 2;
    vector_deinit(&profile->state->stack_index);
    profile->state->stack_index = (u32_vector){NEW_ARRAY(uint32_t, capacity), capacity, capacity};
    for (uint32_t i = STACK_DAMAGED + 1; i < profile->stacks.count; i++) {
        uint32_t *slot = index_slot(profile, profile->stacks.items[i]);
        *slot = *slot ? *slot : i;
    }
}

/* Stacks are added in chains, so most come right after their parents. That saves a cache miss. */
static inline bool follows_its_parent(const struct profile *profile, struct stack stack)
{
    const size_t next = (size_t)stack.parent + 1;
    return next > STACK_DAMAGED && next < profile->stacks.count &&
           profile->stacks.items[next].parent == stack.parent &&
           profile->stacks.items[next].frame == stack.frame;
}

static uint32_t find_stack(const struct profile *profile, struct stack stack)
{
    if (follows_its_parent(profile, stack))
        return stack.parent + 1;
    return profile->state->stack_index.count ? *index_slot(profile, stack) : 0;
}

static uint32_t intern_stack(struct profile *profile, struct stack stack)
{
    if (follows_its_parent(profile, stack))
        return stack.parent + 1;
    if (2 * profile->stacks.count >= profile->state->stack_index.count)
        grow_index(profile);
    uint32_t *slot = index_slot(profile, stack);
    if (!*slot) {
        *slot = (uint32_t)profile->stacks.count;
        vector_push(&profile->stacks, stack);
    }
    return *slot;
}

struct stack_source {
    struct input_pass pass;
    const struct id_table *frames;
    struct stack_reader batch;
    uint64_t next_id;
    uint64_t malformed;
};

static void stack_source_init(struct stack_source *source, const struct input *input)
{
    *source = (struct stack_source){.frames = &input->source->frames};
    input_pass_init(&source->pass, input, RECORD_BIT(RECORD_STACKS), NULL);
}

static void stack_source_deinit(struct stack_source *source)
{
    input_pass_deinit(&source->pass);
}

/* Gives the next stack in the profile's terms, and its place among those that a file defines. */
static inline bool next_stack(struct stack_source *source, const struct stack_ids *ids,
                              struct stack *stack, uint32_t *rank)
{
    const struct stack_entry *entry = &source->batch.stack;
    for (bool found; !(found = stack_reader_next(&source->batch)) || entry->id < source->next_id;) {
        source->malformed += found || source->batch.cursor.failed;
        struct record record;
        if (!input_pass_next(&source->pass, &record))
            return false;
        source->batch = stack_reader_over(record.payload);
    }
    source->next_id = (uint64_t)entry->id + 1;
    *rank = entry->id - STACK_FIRST_DEFINED;
    *stack = (struct stack){stack_ids_get(ids, entry->parent),
                            id_table_get(source->frames, entry->frame, 0)};
    return true;
}

/* They are then only needed to look the stacks up again, and a day has 1,440 such tables. */
static void pack_frames(struct profile *profile, struct input_source *source)
{
    if (source->frames.sparse.count || !source->frames.dense.count)
        return;
    AUTO_BUFFER struct buffer packed = {0};
    id_table_pack(&source->frames, &packed);
    source->packed_frames =
        (struct bytes){arena_copy(&profile->state->arena, packed.data, packed.size), packed.size};
    id_table_deinit(&source->frames);
}

void load_stacks(struct profile *profile, struct input *input)
{
    struct stack_ids *ids = &input->source->stacks;
    CLEANUP(stack_source_deinit) struct stack_source source;
    stack_source_init(&source, input);
    struct stack stack;
    for (uint32_t rank = 0; next_stack(&source, ids, &stack, &rank);) {
        if (input->index) {
            id_table_set(&ids->rest, rank, intern_stack(profile, stack));
            continue;
        }
        if (rank == ids->in_order)
            ids->in_order++;
        else
            id_table_set(&ids->rest, rank - ids->in_order, (uint32_t)profile->stacks.count);
        vector_push(&profile->stacks, stack);
    }
    input->source->malformed_records += source.malformed;

    if (input->index && profile->state->kept_stack_ids + ids->rest.count > KEPT_STACK_IDS) {
        id_table_deinit(&ids->rest);
        pack_frames(profile, input->source);
        return;
    }
    profile->state->kept_stack_ids += ids->rest.count;
    input->stack_ids = ids;
}

void mapped_input_init(struct mapped_input *mapped, const struct profile *profile,
                       const struct input *input)
{
    *mapped = (struct mapped_input){*input};
    if (input->stack_ids)
        return;
    mapped->input.stack_ids = &mapped->own_ids;
    CLEANUP(stack_source_deinit) struct stack_source source;
    stack_source_init(&source, input);
    CLEANUP(id_table_deinit) struct id_table frames = {0};
    id_table_unpack(&frames, input->source->packed_frames);
    if (frames.dense.count)
        source.frames = &frames;
    struct stack stack;
    for (uint32_t rank = 0; next_stack(&source, &mapped->own_ids, &stack, &rank);)
        id_table_set(&mapped->own_ids.rest, rank, find_stack(profile, stack) ?: STACK_DAMAGED);
}

void mapped_input_deinit(struct mapped_input *mapped)
{
    id_table_deinit(&mapped->own_ids.rest);
}

struct error *check_stack_depth(const struct profile *profile)
{
    if (profile->stacks.count <= STACK_LIMIT_FRAMES)
        return NULL;
    AUTO_FREE uint16_t *depths = NEW_ARRAY(uint16_t, profile->stacks.count);
    for (size_t i = STACK_EMPTY + 1; i < profile->stacks.count; i++) {
        depths[i] = depths[profile->stacks.items[i].parent] + 1;
        if (depths[i] > STACK_LIMIT_FRAMES)
            return error_failed("%s has a stack deeper than the limit of %d frames, which krecord "
                                "never writes. Record again",
                                profile->inputs.count > 1 ? "an input"
                                                          : profile->inputs.items->name,
                                STACK_LIMIT_FRAMES);
    }
    return NULL;
}
