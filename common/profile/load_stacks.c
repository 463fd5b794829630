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

#define STACK_BLOCK 64

static inline uint32_t *first_slot(const u32_vector *index, struct stack stack)
{
    return &index->items[hash_number(key_pair(stack.parent, stack.frame)) & (index->count - 1)];
}

/* The stack's slot in the index, or the free one where it belongs. */
static uint32_t *index_slot(const struct profile *profile, struct stack stack)
{
    const u32_vector *index = &profile->state->stack_index;
    for (uint32_t *slot = first_slot(index, stack);;
         slot = slot == vector_last(index) ? index->items : slot + 1) {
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
    const struct profile *profile;
    const struct id_table *frames;
    bool is_merged; /* with those of earlier inputs */
    struct stack_reader batch;
    uint64_t next_id;
    uint64_t malformed;
    struct stack_entry block[STACK_BLOCK]; /* with the profile's frames */
    size_t count, taken;
};

static void stack_source_init(struct stack_source *source, const struct profile *profile,
                              const struct input *input)
{
    *source = (struct stack_source){.profile = profile,
                                    .frames = &input->source->frames,
                                    .is_merged = input->index || profile->state->makes_sums};
    input_pass_init(&source->pass, input,
                    RECORD_BIT(input->source->is_summed ? RECORD_SUMMED_STACKS : RECORD_STACKS),
                    NULL);
}

static void stack_source_deinit(struct stack_source *source)
{
    input_pass_deinit(&source->pass);
}

/* Each search waits for memory twice. Those whose parents are known by now can wait together. */
static void prefetch_block(const struct stack_source *source, const struct stack_ids *ids)
{
    const u32_vector *index = &source->profile->state->stack_index;
    const uint32_t *slots[STACK_BLOCK];
    size_t count = 0;
    for (const struct stack_entry *at = source->block; at < source->block + source->count; at++) {
        if (at->parent >= source->block->id)
            continue;
        slots[count] = first_slot(index, (struct stack){stack_ids_get(ids, at->parent), at->frame});
        __builtin_prefetch(slots[count++]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&source->profile->stacks.items[*slots[i]]);
}

static bool read_block(struct stack_source *source, const struct stack_ids *ids)
{
    source->taken = 0;
    while (!(source->count = stack_reader_read(&source->batch, source->block, STACK_BLOCK)) ||
           source->block->id < source->next_id) {
        source->malformed += source->count || source->batch.cursor.failed;
        struct record record;
        if (!input_pass_next(&source->pass, &record))
            return false;
        struct cursor summed = cursor_over(record.payload);
        source->batch = stack_reader_over(record.type == RECORD_STACKS ? record.payload
                                                                       : cursor_counted(&summed));
    }
    source->next_id = (uint64_t)source->block->id + source->count;
    for (size_t i = 0; i < source->count; i++)
        source->block[i].frame = id_table_get(source->frames, source->block[i].frame, 0);
    if (source->is_merged && source->profile->state->stack_index.count)
        prefetch_block(source, ids);
    return true;
}

/* Gives the next stack in the profile's terms, and its place among those that a file defines. */
static inline bool next_stack(struct stack_source *source, const struct stack_ids *ids,
                              struct stack *stack, uint32_t *rank)
{
    if (source->taken == source->count && !read_block(source, ids))
        return false;
    const struct stack_entry *entry = &source->block[source->taken++];
    *rank = entry->id - STACK_FIRST_DEFINED;
    *stack = (struct stack){stack_ids_get(ids, entry->parent), entry->frame};
    return true;
}

/* They are then only needed to look the stacks up again, and a day has 1,440 such tables. */
static void pack_frames(struct profile *profile, struct input_source *source)
{
    if (source->is_summed || source->frames.sparse.count || !source->frames.dense.count)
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
    stack_source_init(&source, profile, input);
    struct stack stack;
    for (uint32_t rank = 0; next_stack(&source, ids, &stack, &rank);) {
        if (profile->state->makes_sums && profile->stacks.count >= SUMMED_STACK_LIMIT)
            break;
        if (source.is_merged) {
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
    profile->state->unsettled_stack_ids += ids->rest.count;
    input->stack_ids = ids;
}

void release_stack_ids(struct profile *profile, struct input *input)
{
    struct id_table *ids = &input->source->stacks.rest;
    if (!input->index || profile->state->kept_stack_ids + ids->count <= KEPT_STACK_IDS) {
        profile->state->kept_stack_ids += ids->count;
        return;
    }
    id_table_deinit(ids);
    pack_frames(profile, input->source);
    input->stack_ids = NULL;
}

void mapped_input_init(struct mapped_input *mapped, const struct profile *profile,
                       const struct input *input)
{
    *mapped = (struct mapped_input){*input};
    if (input->stack_ids)
        return;
    mapped->input.stack_ids = &mapped->own_ids;
    CLEANUP(stack_source_deinit) struct stack_source source;
    stack_source_init(&source, profile, input);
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
