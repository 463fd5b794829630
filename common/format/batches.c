#include "common/format/batches.h"

#define LONGEST_RUN 255

enum sample_flag {
    SAMPLE_NEW_THREAD = 1,
    SAMPLE_NEW_CPU = 2,
    SAMPLE_NEW_PERIOD = 4,
    SAMPLE_NEW_STACK = 8,
    SAMPLE_STITCHED = 16,
    SAMPLE_NEW_COUNT = 32,
    SAMPLE_NEW_DATA = 64,
    SAMPLE_KNOWN_FLAGS = 127,
};

/* A run is a head, a byte that counts its entries, and the entries. */
static void extend_run(struct buffer *payload, size_t *length_offset, bool start_anew,
                       uint32_t head)
{
    if (start_anew || payload->data[*length_offset] == LONGEST_RUN) {
        buffer_append_varint(payload, head);
        *length_offset = payload->size;
        buffer_append_byte(payload, 0);
    }
    payload->data[*length_offset]++;
}

/* Steps to the next entry, and sets *head where a run starts. False at the end. */
static inline bool follow_run(struct cursor *cursor, uint32_t *left_in_run, uint32_t *head)
{
    if (!*left_in_run && cursor->left) {
        *head = cursor_varint32(cursor);
        *left_in_run = cursor_u8(cursor);
        if (!*left_in_run)
            cursor_fail(cursor);
    }
    if (!*left_in_run)
        return false;
    --*left_in_run;
    return true;
}

void frame_batch_add(struct frame_batch *batch, struct frame_entry frame)
{
    const bool first = batch->payload.size == 0;
    if (first) {
        buffer_append_varint(&batch->payload, frame.id);
        batch->last.address = 0;
    }
    extend_run(&batch->payload, &batch->run_length_offset,
               first || frame.module != batch->last.module, frame.module);
    buffer_append_signed(&batch->payload, (int64_t)(frame.address - batch->last.address));
    batch->last = frame;
}

struct frame_reader frame_reader_over(struct bytes payload)
{
    struct frame_reader reader = {.cursor = cursor_over(payload)};
    reader.frame.id = cursor_varint32(&reader.cursor) - 1;
    return reader;
}

bool frame_reader_next(struct frame_reader *reader)
{
    if (!follow_run(&reader->cursor, &reader->left_in_run, &reader->frame.module))
        return false;
    reader->frame.address += (uint64_t)cursor_signed(&reader->cursor);
    if (++reader->frame.id == 0)
        cursor_fail(&reader->cursor);
    return !reader->cursor.failed;
}

/* A new stack usually adds a chain of frames. As bare frame ids, lz4 finds chains that recur. */
void stack_batch_add(struct stack_batch *batch, struct stack_entry stack)
{
    struct buffer *payload = &batch->payload;
    const bool first = payload->size == 0;
    if (first)
        buffer_append_varint(payload, stack.id);
    extend_run(payload, &batch->run_length_offset, first || stack.parent != stack.id - 1,
               stack.parent);
    buffer_append_varint(payload, stack.frame);
}

struct stack_reader stack_reader_over(struct bytes payload)
{
    struct stack_reader reader = {.cursor = cursor_over(payload)};
    reader.stack.id = cursor_varint32(&reader.cursor) - 1;
    return reader;
}

static inline bool read_stack_entry(struct stack_reader *reader)
{
    struct stack_entry *stack = &reader->stack;
    stack->parent = stack->id;
    if (!follow_run(&reader->cursor, &reader->left_in_run, &stack->parent))
        return false;
    stack->id++;
    stack->frame = cursor_varint32(&reader->cursor);
    if (stack->id < STACK_FIRST_DEFINED || stack->parent >= stack->id)
        cursor_fail(&reader->cursor);
    return !reader->cursor.failed;
}

size_t stack_reader_read(struct stack_reader *reader, struct stack_entry *stacks, size_t capacity)
{
    struct stack_reader local = *reader; /* which can live in registers */
    size_t count = 0;
    while (count < capacity && !local.cursor.failed && read_stack_entry(&local))
        stacks[count++] = local.stack;
    *reader = local;
    return count;
}

bool stack_reader_next(struct stack_reader *reader)
{
    return stack_reader_read(reader, &(struct stack_entry){0}, 1);
}

/* A stack above all before it is a new one, and only a few above: odd numbers say how many. */
static void append_stack(struct sample_batch *batch, uint32_t stack)
{
    const uint32_t highest = batch->highest_stack;
    buffer_append_varint(&batch->payload, stack > highest ? (uint64_t)(stack - highest) << 1 | 1
                                                          : (uint64_t)stack << 1);
    batch->highest_stack = MAX(highest, stack);
}

static inline uint32_t read_stack(struct sample_reader *reader)
{
    const uint64_t stored = cursor_varint(&reader->cursor);
    const uint64_t stack = (stored >> 1) + (reader->highest_stack & (0 - (stored & 1)));
    if (stack > UINT32_MAX)
        cursor_fail(&reader->cursor);
    reader->highest_stack = MAX(reader->highest_stack, (uint32_t)stack);
    return (uint32_t)stack;
}

void sample_batch_add(struct sample_batch *batch, const struct sample *sample)
{
    struct buffer *payload = &batch->payload;
    const struct sample *last = &batch->last;
    if (!payload->size) {
        buffer_append_varint(payload, sample->event);
        batch->last = (struct sample){0};
        batch->highest_stack = 0;
    }
    const uint32_t flags = (sample->thread != last->thread ? SAMPLE_NEW_THREAD : 0) |
                           (sample->cpu != last->cpu ? SAMPLE_NEW_CPU : 0) |
                           (sample->period != last->period ? SAMPLE_NEW_PERIOD : 0) |
                           (sample->stack != last->stack ? SAMPLE_NEW_STACK : 0) |
                           (sample->stitched ? SAMPLE_STITCHED : 0) |
                           (sample->more_samples != last->more_samples ? SAMPLE_NEW_COUNT : 0) |
                           (sample->data_address != last->data_address ? SAMPLE_NEW_DATA : 0);
    buffer_append_byte(payload, (uint8_t)flags);
    buffer_append_signed(payload,
                         (int64_t)(sample->time_ns / NS_PER_US - last->time_ns / NS_PER_US));
    if (flags & SAMPLE_NEW_THREAD)
        buffer_append_varint(payload, sample->thread);
    if (flags & SAMPLE_NEW_CPU)
        buffer_append_varint(payload, sample->cpu);
    if (flags & SAMPLE_NEW_PERIOD)
        buffer_append_signed(payload, (int64_t)(sample->period - last->period));
    if (flags & SAMPLE_NEW_STACK)
        append_stack(batch, sample->stack);
    if (flags & SAMPLE_NEW_COUNT)
        buffer_append_varint(payload, sample->more_samples);
    if (flags & SAMPLE_NEW_DATA)
        buffer_append_signed(payload, (int64_t)(sample->data_address - last->data_address));
    batch->last = *sample;
}

struct sample_reader sample_reader_over(struct bytes payload)
{
    struct sample_reader reader = {.cursor = cursor_over(payload)};
    reader.sample.event = cursor_varint32(&reader.cursor);
    return reader;
}

/*
 * A thread or a CPU, which one byte nearly always holds; `last` if it is not stored. No branch
 * predictor could learn when it is.
 */
static inline uint32_t read_small(struct cursor *cursor, bool is_stored, uint32_t last)
{
    const uint32_t byte = cursor->left ? *cursor->next : 0x80;
    const uint32_t mask = 0 - (uint32_t)is_stored;
    if (byte & mask & 0x80)
        return cursor_varint32(cursor);
    cursor->next += is_stored;
    cursor->left -= is_stored;
    return (byte & mask) | (last & ~mask);
}

static inline void read_rare_fields(struct cursor *cursor, uint8_t flags, struct sample *sample)
{
    if (flags & SAMPLE_NEW_COUNT)
        sample->more_samples = cursor_varint(cursor);
    if (flags & SAMPLE_NEW_DATA)
        sample->data_address += (uint64_t)cursor_signed(cursor);
    if (flags > SAMPLE_KNOWN_FLAGS || sample->more_samples >= SAMPLE_COUNT_LIMIT)
        cursor_fail(cursor);
}

static inline bool read_sample(struct sample_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    struct sample *sample = &reader->sample;
    if (!cursor->left)
        return false;
    const uint8_t flags = cursor_u8(cursor);
    sample->time_ns += (uint64_t)cursor_signed(cursor) * NS_PER_US;
    sample->thread = read_small(cursor, flags & SAMPLE_NEW_THREAD, sample->thread);
    sample->cpu = read_small(cursor, flags & SAMPLE_NEW_CPU, sample->cpu);
    if (flags & SAMPLE_NEW_PERIOD)
        sample->period += (uint64_t)cursor_signed(cursor);
    if (flags & SAMPLE_NEW_STACK)
        sample->stack = read_stack(reader);
    sample->stitched = flags & SAMPLE_STITCHED;
    if (flags >= SAMPLE_NEW_COUNT)
        read_rare_fields(cursor, flags, sample);
    return !cursor->failed;
}

size_t sample_reader_read(struct sample_reader *reader, struct sample *samples, size_t capacity)
{
    struct sample_reader local = *reader; /* which can live in registers */
    size_t count = 0;
    while (count < capacity && read_sample(&local))
        samples[count++] = local.sample;
    *reader = local;
    return count;
}

bool sample_reader_next(struct sample_reader *reader)
{
    return sample_reader_read(reader, &(struct sample){0}, 1);
}

void sum_batch_deinit(struct sum_batch *batch)
{
    buffer_deinit(&batch->payload);
}

void sum_batch_add(struct sum_batch *batch, struct sum_entry sum)
{
    buffer_append_varint(&batch->payload, sum.id - batch->last_id);
    buffer_append_varint(&batch->payload, sum.samples);
    buffer_append_varint(&batch->payload, sum.amount);
    batch->last_id = sum.id;
}
