/*
 * Puts an input's stacks into the profile's one prefix tree. A stack that is there twice costs
 * memory and nothing else, so those of the first input are taken without looking for their like.
 */
#include "common/profile/blocks.h"

#include <pthread.h>

/*
 * Keeping every input's ids would make memory follow the sum of their stacks. Beyond this many,
 * each pass looks them up again.
 */
#define KEPT_STACK_IDS (UINT32_C(1) << 19)

#define STACK_BLOCK 64
/* From this input on, its stacks are merged while the next one's names are. */
#define FIRST_SHARED_INPUT 4

/* The profile's stacks and their index. */
struct stack_store {
    stack_vector stacks;
    u32_vector index;
};

static inline uint32_t *first_slot(const u32_vector *index, struct stack stack)
{
    return &index->items[hash_number(key_pair(stack.parent, stack.frame)) & (index->count - 1)];
}

/* The stack's slot in the index, or the free one where it belongs. */
static uint32_t *index_slot(const struct stack_store *store, struct stack stack)
{
    const u32_vector *index = &store->index;
    for (uint32_t *slot = first_slot(index, stack);;
         slot = slot == vector_last(index) ? index->items : slot + 1) {
        const struct stack *known = &store->stacks.items[*slot];
        if (!*slot || (known->parent == stack.parent && known->frame == stack.frame))
            return slot;
    }
}

static void grow_index(struct stack_store *store)
{
    size_t capacity = 1024;
    while (capacity <= 2 * store->stacks.count)
        capacity *= 2;
    vector_deinit(&store->index);
    store->index = (u32_vector){NEW_ARRAY(uint32_t, capacity), capacity, capacity};
    for (uint32_t i = STACK_DAMAGED + 1; i < store->stacks.count; i++) {
        uint32_t *slot = index_slot(store, store->stacks.items[i]);
        *slot = *slot ? *slot : i;
    }
}

/* Stacks are added in chains, so most come right after their parents. That saves a cache miss. */
static inline bool follows_its_parent(const struct stack_store *store, struct stack stack)
{
    const size_t next = (size_t)stack.parent + 1;
    return next > STACK_DAMAGED && next < store->stacks.count &&
           store->stacks.items[next].parent == stack.parent &&
           store->stacks.items[next].frame == stack.frame;
}

static uint32_t find_stack(const struct stack_store *store, struct stack stack)
{
    if (follows_its_parent(store, stack))
        return stack.parent + 1;
    return store->index.count ? *index_slot(store, stack) : 0;
}

static uint32_t intern_stack(struct stack_store *store, struct stack stack)
{
    if (follows_its_parent(store, stack))
        return stack.parent + 1;
    if (2 * store->stacks.count >= store->index.count)
        grow_index(store);
    uint32_t *slot = index_slot(store, stack);
    if (!*slot) {
        *slot = (uint32_t)store->stacks.count;
        vector_push(&store->stacks, stack);
    }
    return *slot;
}

struct stack_source {
    struct input_pass pass;
    const struct stack_store *store;
    const struct id_table *frames;
    struct stack_reader batch;
    uint64_t next_id;
    uint64_t malformed;
    struct stack_entry block[STACK_BLOCK]; /* with the profile's frames, and ids that count up */
    size_t count;
};

static void stack_source_init(struct stack_source *source, const struct stack_store *store,
                              const struct input *input)
{
    *source = (struct stack_source){.store = store, .frames = &input->source->frames};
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
    const u32_vector *index = &source->store->index;
    const uint32_t *slots[STACK_BLOCK];
    size_t count = 0;
    for (const struct stack_entry *at = source->block; at < source->block + source->count; at++) {
        if (at->parent >= source->block->id)
            continue;
        slots[count] = first_slot(index, (struct stack){stack_ids_get(ids, at->parent), at->frame});
        __builtin_prefetch(slots[count++]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&source->store->stacks.items[*slots[i]]);
}

static bool read_block(struct stack_source *source, const struct stack_ids *ids)
{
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
    const struct id_table frames = *source->frames; /* which can live in registers */
    for (struct stack_entry *at = source->block, *end = at + source->count; at < end; at++)
        at->frame = id_table_get(&frames, at->frame, 0);
    if (source->store->index.count)
        prefetch_block(source, ids);
    return true;
}

/* In the profile's terms. */
static inline struct stack stack_of(const struct stack_entry *entry, const struct stack_ids *ids)
{
    return (struct stack){stack_ids_get(ids, entry->parent), entry->frame};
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

/* It has the store to itself, and touches no part of the profile but the input's source. */
struct stack_job {
    pthread_t thread;
    struct stack_store store;
    struct input input;
    bool makes_sums;
};

static void append_block(struct stack_store *store, const struct stack_source *source,
                         struct stack_ids *ids)
{
    const uint32_t first_rank = source->block->id - STACK_FIRST_DEFINED;
    const uint32_t count = (uint32_t)source->count, first = (uint32_t)store->stacks.count;
    if (first_rank == ids->in_order)
        ids->in_order += count;
    else
        for (uint32_t i = 0; i < count; i++)
            id_table_set(&ids->rest, first_rank + i - ids->in_order, first + i);
    /* A stack takes about two bytes of its batch. */
    if (first + count > store->stacks.capacity)
        vector_reserve(&store->stacks, first + count + source->batch.cursor.left / 2);
    const struct stack_ids known = *ids;
    for (uint32_t i = 0; i < count; i++)
        store->stacks.items[first + i] = stack_of(&source->block[i], &known);
    store->stacks.count += count;
}

static void *run_job(void *argument)
{
    struct stack_job *job = argument;
    struct stack_store *store = &job->store;
    struct stack_ids *ids = &job->input.source->stacks;
    CLEANUP(stack_source_deinit) struct stack_source source;
    stack_source_init(&source, store, &job->input);
    while (!(job->makes_sums && store->stacks.count >= SUMMED_STACK_LIMIT) &&
           read_block(&source, ids)) {
        if (!job->input.index && !job->makes_sums) {
            append_block(store, &source, ids);
            continue;
        }
        for (const struct stack_entry *at = source.block; at < source.block + source.count; at++)
            id_table_set(&ids->rest, at->id - STACK_FIRST_DEFINED,
                         intern_stack(store, stack_of(at, ids)));
    }
    job->input.source->malformed_records += source.malformed;
    return NULL;
}

static void end_job(struct profile *profile, struct stack_job *job)
{
    profile->stacks = job->store.stacks;
    profile->state->stack_index = job->store.index;
    profile->state->unsettled_stack_ids += job->input.source->stacks.rest.count;
    free(job);
}

void load_stacks(struct profile *profile, struct input *input)
{
    struct profile_state *state = profile->state;
    await_stacks(profile);
    input->stack_ids = &input->source->stacks;
    struct stack_job *job = NEW(struct stack_job);
    *job = (struct stack_job){.store = {profile->stacks, state->stack_index},
                              .input = *input,
                              .makes_sums = state->makes_sums};
    profile->stacks = (stack_vector){0};
    if (input->index >= FIRST_SHARED_INPUT && has_second_cpu() &&
        pthread_create(&job->thread, NULL, run_job, job) == 0) {
        state->stack_job = job;
        return;
    }
    run_job(job);
    end_job(profile, job);
}

void await_stacks(struct profile *profile)
{
    struct stack_job *job = TAKE(profile->state->stack_job);
    if (!job)
        return;
    pthread_join(job->thread, NULL);
    end_job(profile, job);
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
    const struct stack_store store = {profile->stacks, profile->state->stack_index};
    CLEANUP(stack_source_deinit) struct stack_source source;
    stack_source_init(&source, &store, input);
    CLEANUP(id_table_deinit) struct id_table frames = {0};
    id_table_unpack(&frames, input->source->packed_frames);
    if (frames.dense.count)
        source.frames = &frames;
    struct stack_ids *ids = &mapped->own_ids;
    while (read_block(&source, ids))
        for (const struct stack_entry *at = source.block; at < source.block + source.count; at++)
            id_table_set(&ids->rest, at->id - STACK_FIRST_DEFINED,
                         find_stack(&store, stack_of(at, ids)) ?: STACK_DAMAGED);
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
