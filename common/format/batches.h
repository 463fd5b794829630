/*
 * Frames, stacks and samples: the records that there are millions of, packed by hand as runs of
 * differences. A batch depends on no other batch's bytes, so damage to one spoils only its own.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"

/*
 * An address in a module: the ELF virtual address, or the run-time one where there is no file.
 * A caller's frame holds its return address minus one, which lies inside the call instruction.
 */
struct frame_entry {
    uint32_t id;
    uint32_t module;
    uint64_t address;
};

/* A stack is a shorter stack and one more frame. Two exist without being defined. */
#define STACK_EMPTY 0
#define STACK_TRUNCATED 1 /* the root of those that did not reach their thread's */
#define STACK_FIRST_DEFINED 2

struct stack_entry {
    uint32_t id;
    uint32_t parent; /* less than id */
    uint32_t frame;
};

#define CPU_UNKNOWN UINT32_MAX
#define SAMPLE_COUNT_LIMIT (UINT64_C(1) << 62) /* that one stored sample may stand for */

struct sample {
    uint64_t time_ns; /* stored to the microsecond */
    uint64_t period;
    uint64_t more_samples; /* that this one stands for besides itself; the period is of them all */
    uint64_t data_address; /* of the memory that it touched; 0 if unknown */
    uint32_t event;
    uint32_t thread;
    uint32_t cpu;
    uint32_t stack;
    bool stitched; /* the stack's outer part is inferred */
};

/* What the samples of a stack or a frame come to: see struct sums_record. */
struct sum_entry {
    uint32_t id;
    uint64_t samples;
    uint64_t amount;
};

/* Encoders. A zeroed one is empty; ids within a batch must be consecutive. */
struct frame_batch {
    struct buffer payload;
    size_t run_length_offset; /* of the byte that counts the open run */
    struct frame_entry last;
};

struct stack_batch {
    struct buffer payload;
    size_t run_length_offset;
};

struct sample_batch { /* of one event */
    struct buffer payload;
    struct sample last;
    uint32_t highest_stack;
};

struct sum_batch { /* its ids need only rise */
    struct buffer payload;
    uint32_t last_id;
};

void sum_batch_deinit(struct sum_batch *batch);
void sum_batch_add(struct sum_batch *batch, struct sum_entry sum);
void frame_batch_add(struct frame_batch *batch, struct frame_entry frame);
void stack_batch_add(struct stack_batch *batch, struct stack_entry stack);
void sample_batch_add(struct sample_batch *batch, const struct sample *sample);

/*
 * Decoders. *_next() leaves the next entry in the reader, and is false at the end of the payload
 * or, with cursor.failed, where it is malformed.
 */
struct frame_reader {
    struct cursor cursor;
    struct frame_entry frame;
    uint32_t left_in_run;
};

struct stack_reader {
    struct cursor cursor;
    struct stack_entry stack;
    uint32_t left_in_run;
};

struct sample_reader {
    struct cursor cursor;
    struct sample sample;
    uint32_t highest_stack;
};

struct sum_reader {
    struct cursor cursor;
    struct sum_entry sum;
};

static inline bool sum_reader_next(struct sum_reader *reader)
{
    if (!reader->cursor.left)
        return false;
    reader->sum.id += cursor_varint32(&reader->cursor);
    reader->sum.samples = cursor_varint(&reader->cursor);
    reader->sum.amount = cursor_varint(&reader->cursor);
    return !reader->cursor.failed;
}
struct frame_reader frame_reader_over(struct bytes payload);
bool frame_reader_next(struct frame_reader *reader);
struct stack_reader stack_reader_over(struct bytes payload);
bool stack_reader_next(struct stack_reader *reader);
struct sample_reader sample_reader_over(struct bytes payload);
bool sample_reader_next(struct sample_reader *reader);
/* The same for up to `capacity` entries at once, which is faster. They return how many they read.
 */
size_t stack_reader_read(struct stack_reader *reader, struct stack_entry *stacks, size_t capacity);
size_t sample_reader_read(struct sample_reader *reader, struct sample *samples, size_t capacity);
