#include "common/profile/stored_sums.h"

#include "common/base/lost_pages.h"
#include "common/format/chunk_index.h"
#include "common/profile/state.h"

/* A smaller file is read in a few milliseconds anyway, and a larger would delay the recorder. */
#define SMALLEST_FILE_BYTES (256 * KIB)
#define LARGEST_FILE_BYTES (256 * MIB)
#define LARGEST_SUMS_BYTES (8 * MIB)
#define INDEX_SHARE 8 /* of the file, at most */

struct stored_sums {
    struct profile *profile;
    struct arena arena;
    uint32_t *stack_ids; /* by the profile's: those in the sums */
    struct summed_frames_record frames;
    struct summed_stacks_record stacks;
    VECTOR(struct sums_record) events;
    size_t size_bytes;
};

static void stored_sums_deinit(struct stored_sums *stored)
{
    profile_destroy(stored->profile);
    arena_deinit(&stored->arena);
    vector_deinit(&stored->events);
}

/* Others may cut the file short while we read it. */
static bool map_file(struct input_file *file, int fd)
{
    AUTO_ERROR struct error *error = input_file_init(file, fd, "the recording");
    return !error && file->is_mapped && lost_pages_cover(file->bytes.data, file->bytes.size);
}

static void unmap_file(struct input_file *file)
{
    if (file->is_mapped)
        lost_pages_uncover(file->bytes.data);
    input_file_deinit(file);
}

static struct error *load(struct profile *profile, struct input_file file)
{
    struct reader *reader = NULL;
    TRY(reader_create(file.bytes, "the recording", &reader));
    vector_push(&profile->inputs,
                (struct input){"the recording", .source = NEW(struct input_source)});
    struct input *input = profile->inputs.items;
    *input->source = (struct input_source){file, .skips_symbol_search = true, .reader = reader};
    profile->state->makes_sums = true;
    TRY(load_facts(profile, input));
    TRY(load_frames(profile, input));
    load_stacks(profile, input);
    if (profile->stacks.count >= SUMMED_STACK_LIMIT ||
        profile->state->summed_frames.keys.count > LIST_LIMIT)
        return error_failed("the recording has too many different stacks");
    return take_census(profile);
}

/* What is wrong with a file must be found, and told, by whoever reads it. */
static bool is_flawless(const struct profile *profile)
{
    const struct input *input = profile->inputs.items;
    const struct reader_damage *damage = reader_damage(input->source->reader);
    VECTOR_EACH (stack, &profile->stacks)
        if (stack->parent == STACK_DAMAGED)
            return false;
    VECTOR_EACH (event, &profile->events)
        if (event->census.damaged)
            return false;
    return input->end && !input->source->malformed_records && !damage->damaged_places &&
           !damage->cut &&
           reader_segment(input->source->reader).size == input->source->file.bytes.size &&
           input->source->events.count + 1 == profile->events.count &&
           (reader_types(input->source->reader) & RECORD_BIT(RECORD_SAMPLES)) &&
           !(reader_types(input->source->reader) & RECORD_BIT(RECORD_SUMS));
}

static struct bytes keep_bytes(struct stored_sums *stored, const struct buffer *buffer)
{
    stored->size_bytes += buffer->size;
    return (struct bytes){arena_copy(&stored->arena, buffer->data, buffer->size), buffer->size};
}

static void list_frames(struct stored_sums *stored)
{
    const struct interner *keys = &stored->profile->state->summed_frames;
    struct summed_frame *frames = ARENA_NEW(&stored->arena, struct summed_frame, keys->keys.count);
    for (size_t i = 0; i < keys->keys.count; i++) {
        const struct bytes key = keys->keys.items[i];
        frames[i] =
            *(struct summed_frame *)schema_decode(&summed_frame_schema, key, &stored->arena);
        stored->size_bytes += key.size + 2;
    }
    stored->frames = (struct summed_frames_record){{frames, keys->keys.count}};
}

/* A stack with samples at or under it. */
struct sampled_stack {
    uint32_t stack, parent, frame;
    uint64_t samples;
    uint32_t count; /* of such stacks, from it down */
};

static int compare_for_walk(const void *left, const void *right)
{
    const struct sampled_stack *a = left, *b = right;
    return COMPARE(a->parent, b->parent) ?: COMPARE(b->samples, a->samples) ?: COMPARE(a->frame, b->frame);
}

/*
 * Numbers them in the order in which a tree is shown, so that a reader goes through its memory from
 * start to end. Returns how many ids that takes.
 */
static uint32_t number_stacks(struct stored_sums *stored)
{
    const struct profile *profile = stored->profile;
    const size_t count = profile->stacks.count;
    AUTO_FREE struct sampled_stack *stacks = NEW_ARRAY(struct sampled_stack, count);
    VECTOR_EACH (sums, profile_sums(profile))
        VECTOR_EACH (entry, &sums->by_stack)
            stacks[entry->stack].samples += entry->cost.samples;
    for (uint32_t i = (uint32_t)count - 1; i > STACK_DAMAGED; i--) {
        struct sampled_stack *stack = &stacks[i];
        *stack = (struct sampled_stack){i, profile->stacks.items[i].parent,
                                        profile->stacks.items[i].frame, stack->samples,
                                        stack->count + (stack->samples > 0)};
        stacks[stack->parent].samples += stack->samples;
        stacks[stack->parent].count += stack->count;
    }
    AUTO_FREE uint32_t *next_ids = NEW_ARRAY(uint32_t, count); /* for the children of each */
    next_ids[STACK_EMPTY] = STACK_FIRST_DEFINED;
    next_ids[STACK_TRUNCATED] = STACK_FIRST_DEFINED + stacks[STACK_EMPTY].count;
    stored->stack_ids = ARENA_NEW(&stored->arena, uint32_t, count);
    stored->stack_ids[STACK_TRUNCATED] = STACK_TRUNCATED;
    qsort(stacks + STACK_DAMAGED + 1, count - STACK_DAMAGED - 1, sizeof(*stacks), compare_for_walk);
    for (const struct sampled_stack *at = stacks + STACK_DAMAGED + 1; at < stacks + count; at++) {
        stored->stack_ids[at->stack] = at->count ? next_ids[at->parent] : 0;
        next_ids[at->stack] = next_ids[at->parent] + 1;
        next_ids[at->parent] += at->count;
    }
    return next_ids[STACK_TRUNCATED];
}

static void list_stacks(struct stored_sums *stored)
{
    const struct profile *profile = stored->profile;
    const uint32_t end = number_stacks(stored), *ids = stored->stack_ids;
    AUTO_FREE struct stack *stacks = NEW_ARRAY(struct stack, end);
    for (uint32_t i = STACK_DAMAGED + 1; i < profile->stacks.count; i++)
        stacks[ids[i]] = profile->stacks.items[i];
    struct stack_batch batch = {0};
    for (uint32_t id = STACK_FIRST_DEFINED; id < end; id++) {
        const uint32_t frame = stacks[id].frame ? stacks[id].frame - FUNCTION_FIRST_REAL + 1 : 0;
        stack_batch_add(&batch, (struct stack_entry){id, ids[stacks[id].parent], frame});
    }
    stored->stacks.batch = keep_bytes(stored, &batch.payload);
    buffer_deinit(&batch.payload);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct sum_entry *)left)->id, ((const struct sum_entry *)right)->id);
}

static struct bytes pack_stacks(struct stored_sums *stored, const cost_list *costs)
{
    AUTO_VECTOR VECTOR(struct sum_entry) sums = {0};
    VECTOR_EACH (entry, costs)
        vector_push(&sums, (struct sum_entry){stored->stack_ids[entry->stack], entry->cost.samples,
                                              entry->cost.weight});
    vector_sort(&sums, compare_ids);
    CLEANUP(sum_batch_deinit) struct sum_batch batch = {0};
    VECTOR_EACH (sum, &sums)
        sum_batch_add(&batch, *sum);
    return keep_bytes(stored, &batch.payload);
}

/* The frames of the roots can have a cost too, so these keep the profile's numbers. */
static struct bytes pack_frames(struct stored_sums *stored, const cost_vector *costs)
{
    CLEANUP(sum_batch_deinit) struct sum_batch batch = {0};
    for (uint32_t i = 0; i < costs->count; i++)
        if (costs->items[i].samples)
            sum_batch_add(&batch,
                          (struct sum_entry){i, costs->items[i].samples, costs->items[i].weight});
    return keep_bytes(stored, &batch.payload);
}

static void list_events(struct stored_sums *stored)
{
    VECTOR_EACH (event, &stored->profile->inputs.items->source->events) {
        const struct event_sums *sums = &profile_sums(stored->profile)->items[event->event];
        struct sums_record record = {
            .event = event->id,
            .samples = event->samples,
            .periods = event->period_sum,
            .idle_periods = event->idle_period_sum,
            .largest_period = event->largest_period,
            .last_ns = event->last_ns,
        };
        memcpy(&record.weight_per_period, &event->weight_per_period, sizeof(double));
        record.weights_by_stack = pack_stacks(stored, &sums->by_stack);
        record.stitched_by_stack = pack_stacks(stored, &sums->stitched_by_stack);
        record.periods_by_frame = pack_frames(stored, &sums->periods_by_frame);
        vector_push(&stored->events, record);
    }
}

/* In a chunk of its own, which is unpacked only for it. */
static bool append(struct writer *writer, const struct schema *schema, const void *record)
{
    writer_add(writer, schema, record);
    AUTO_ERROR struct error *error = writer_flush(writer);
    return !error;
}

/* False if a write failed, or the recording is not fit for sums. */
static bool append_sums(int fd, struct writer *writer, struct sums_policy policy)
{
    static const struct profile_options options = {0};
    CLEANUP(unmap_file) struct input_file file = {0};
    if (!map_file(&file, fd) || file.bytes.size != writer_written_bytes(writer))
        return false;
    CLEANUP(stored_sums_deinit) struct stored_sums stored = {profile_create(&options)};
    AUTO_ERROR struct error *error = load(stored.profile, file);
    if (error || !is_flawless(stored.profile))
        return false;
    list_frames(&stored);
    list_stacks(&stored);
    list_events(&stored);
    const size_t size = file.bytes.size;
    if (stored.size_bytes > LARGEST_SUMS_BYTES ||
        size + stored.size_bytes + size / INDEX_SHARE > policy.size_limit_bytes ||
        (stored.size_bytes > size / 2 && !policy.even_if_useless))
        return false;
    bool written = append(writer, &summed_frames_schema, &stored.frames) &&
                   append(writer, &summed_stacks_schema, &stored.stacks);
    VECTOR_EACH (event, &stored.events)
        written = written && append(writer, &sums_schema, event);
    return written;
}

void index_store(int fd, struct writer *writer)
{
    CLEANUP(unmap_file) struct input_file file = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct index_record *index = map_file(&file, fd) ? chunk_index_make(file, &arena) : NULL;
    if (index)
        append(writer, &index_schema, index);
}

bool sums_store(int fd, struct writer *writer, struct sums_policy policy)
{
    const uint64_t size = writer_written_bytes(writer);
    if (size > LARGEST_FILE_BYTES || (size < SMALLEST_FILE_BYTES && !policy.even_if_useless))
        return true;
    if (append_sums(fd, writer, policy))
        index_store(fd, writer);
    AUTO_ERROR struct error *error = writer_flush(writer);
    return !error;
}
