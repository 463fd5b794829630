#include "common/format/writer.h"

#include "common/base/file.h"
#include "common/format/container.h"

#include <errno.h>
#include <lz4frame.h>
#include <pthread.h>

#define CHUNK_TARGET_BYTES (256 * KIB)
#define COMPRESSION_LEVEL 6

/* One segment on its way out. */
struct segment_stream {
    pthread_mutex_t mutex;
    uint32_t writer_count;
    int fd;
    chunk_taker *take; /* or NULL */
    void *taker_context;
    char *name;
    uint32_t version;
    int failure; /* an errno value */
    uint64_t origin_ns;
    uint64_t written_bytes;
    uint32_t last_frame;
    uint32_t last_stack;

    size_t pending_bytes;
    struct buffer records;
    size_t first_bytes;          /* of those: see writer_set_first() */
    struct buffer frame_details; /* the records that give frames their names and lines */
    struct frame_batch frames;
    struct stack_batch stacks;
    VECTOR(struct sample_batch) samples; /* by event */

    struct buffer scratch;
};

struct writer {
    struct segment_stream *segment;
};

static struct segment_stream *create_segment(int fd, const char *name, uint32_t version)
{
    struct segment_stream *segment = NEW(struct segment_stream);
    *segment = (struct segment_stream){.writer_count = 1,
                                       .fd = fd,
                                       .name = string_copy(name),
                                       .version = version,
                                       .last_stack = STACK_FIRST_DEFINED - 1};
    pthread_mutex_init(&segment->mutex, NULL);
    return segment;
}

static struct segment_stream *lock_segment(const struct writer *writer)
{
    pthread_mutex_lock(&writer->segment->mutex);
    return writer->segment;
}

static void leave_segment(const struct writer *writer)
{
    struct segment_stream *segment = lock_segment(writer);
    const bool is_last = --segment->writer_count == 0;
    pthread_mutex_unlock(&segment->mutex);
    if (!is_last)
        return;
    VECTOR_EACH (batch, &segment->samples)
        buffer_deinit(&batch->payload);
    vector_deinit(&segment->samples);
    buffer_deinit(&segment->stacks.payload);
    buffer_deinit(&segment->frames.payload);
    buffer_deinit(&segment->records);
    buffer_deinit(&segment->frame_details);
    buffer_deinit(&segment->scratch);
    pthread_mutex_destroy(&segment->mutex);
    free(segment->name);
    free(segment);
}

struct writer *writer_create(int fd, const char *name)
{
    struct writer *writer = NEW(struct writer);
    writer->segment = create_segment(fd, name, FORMAT_VERSION_FIRST);
    return writer;
}

struct writer *writer_create_after(int fd, const char *name, uint64_t size_bytes)
{
    struct writer *writer = writer_create(fd, name);
    writer->segment->written_bytes = size_bytes;
    return writer;
}

struct writer *writer_share(struct writer *writer)
{
    struct writer *other = NEW(struct writer);
    other->segment = lock_segment(writer);
    other->segment->writer_count++;
    pthread_mutex_unlock(&other->segment->mutex);
    return other;
}

void writer_restart(struct writer *writer, int fd, const char *name)
{
    struct segment_stream *next = create_segment(fd, name, writer->segment->version);
    leave_segment(writer);
    writer->segment = next;
}

void writer_set_origin(struct writer *writer, uint64_t origin_ns)
{
    struct segment_stream *segment = lock_segment(writer);
    segment->origin_ns = origin_ns;
    pthread_mutex_unlock(&segment->mutex);
}

void writer_require_newest_version(struct writer *writer)
{
    writer->segment->version = FORMAT_VERSION;
}

void writer_divert(struct writer *writer, chunk_taker *take, void *context)
{
    struct segment_stream *segment = lock_segment(writer);
    segment->take = take;
    segment->taker_context = context;
    pthread_mutex_unlock(&segment->mutex);
}

void writer_end_diversion(struct writer *writer, int fd, uint64_t lost_bytes)
{
    struct segment_stream *segment = lock_segment(writer);
    segment->take = NULL;
    segment->fd = fd;
    segment->written_bytes -= lost_bytes;
    pthread_mutex_unlock(&segment->mutex);
}

void writer_destroy(struct writer *writer)
{
    if (writer)
        leave_segment(writer);
    free(writer);
}

/* Moves the payload to the end of these records, as one more. */
static void move_record(struct buffer *records, uint32_t type, struct buffer *payload)
{
    if (!payload->size)
        return;
    buffer_append_varint(records, type);
    buffer_append_varint(records, payload->size);
    buffer_append(records, payload->data, payload->size);
    payload->size = 0;
}

/* Returns 0 or an errno value. */
static int compress_and_write(struct segment_stream *segment)
{
    struct buffer *output = &segment->scratch;
    if (!segment->written_bytes) {
        buffer_append(output, PREAMBLE_SIGNATURE, PREAMBLE_SIGNATURE_BYTES);
        buffer_append(output, &segment->version, sizeof(uint32_t));
    }
    const LZ4F_preferences_t preferences = {
        .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled,
                      .contentSize = segment->records.size},
        .compressionLevel = COMPRESSION_LEVEL,
    };
    const size_t bound = LZ4F_compressFrameBound(segment->records.size, &preferences);
    const size_t size =
        LZ4F_compressFrame(buffer_reserve(output, bound), bound, segment->records.data,
                           segment->records.size, &preferences);
    if (LZ4F_isError(size))
        return ENOMEM; /* given room for the bound, it can fail in no other way */
    output->size += size;
    const int code = segment->take ? segment->take(segment->taker_context, buffer_bytes(output))
                                   : fd_write_all(segment->fd, output->data, output->size);
    if (!code)
        segment->written_bytes += output->size;
    return code;
}

static void write_records(struct segment_stream *segment)
{
    if (segment->records.size && !segment->failure)
        segment->failure = compress_and_write(segment);
    segment->records.size = segment->scratch.size = 0;
}

/* What is bulky gets chunks of its own, so that a pass unpacks little that it does not need. */
static void write_pending(struct segment_stream *segment)
{
    write_records(segment);
    buffer_append(&segment->records, segment->frame_details.data, segment->frame_details.size);
    segment->frame_details.size = 0;
    write_records(segment);
    move_record(&segment->records, RECORD_FRAMES, &segment->frames.payload);
    move_record(&segment->records, RECORD_STACKS, &segment->stacks.payload);
    write_records(segment);
    VECTOR_EACH (batch, &segment->samples)
        move_record(&segment->records, RECORD_SAMPLES, &batch->payload);
    write_records(segment);
    segment->pending_bytes = 0;
}

static void unlock_after_adding(struct segment_stream *segment, size_t added_bytes)
{
    segment->pending_bytes += added_bytes;
    if (segment->pending_bytes >= CHUNK_TARGET_BYTES)
        write_pending(segment);
    pthread_mutex_unlock(&segment->mutex);
}

void writer_add(struct writer *writer, const struct schema *schema, const void *record)
{
    struct segment_stream *segment = lock_segment(writer);
    if (schema->type == RECORD_END) /* it must come after the open batches */
        write_pending(segment);
    schema_encode_since(schema, record, segment->origin_ns, &segment->scratch);
    const size_t size = segment->scratch.size;
    if (size > RECORD_LIMIT_BYTES && !segment->failure)
        segment->failure = EMSGSIZE;
    const bool is_detail = schema->type == RECORD_FRAME_NAMES || schema->type == RECORD_FRAME_LINES;
    move_record(is_detail ? &segment->frame_details : &segment->records, schema->type,
                &segment->scratch);
    unlock_after_adding(segment, size);
}

bool writer_set_first(struct writer *writer, const struct schema *schema, const void *record)
{
    struct segment_stream *segment = lock_segment(writer);
    const bool is_in_time = !segment->written_bytes && !segment->failure;
    if (is_in_time) {
        AUTO_BUFFER struct buffer others = segment->records;
        const size_t replaced_bytes = segment->first_bytes;
        segment->records = (struct buffer){0};
        schema_encode(schema, record, &segment->scratch);
        segment->failure = segment->scratch.size > RECORD_LIMIT_BYTES ? EMSGSIZE : 0;
        move_record(&segment->records, schema->type, &segment->scratch);
        segment->first_bytes = segment->records.size;
        if (others.size)
            buffer_append(&segment->records, others.data + replaced_bytes,
                          others.size - replaced_bytes);
    }
    pthread_mutex_unlock(&segment->mutex);
    return is_in_time;
}

/* Ids are never reused; a recording that has run out of them ends. */
static uint32_t next_id(struct segment_stream *segment, uint32_t *last)
{
    if (*last == UINT32_MAX && !segment->failure)
        segment->failure = EOVERFLOW;
    return *last == UINT32_MAX ? *last : ++*last;
}

uint32_t writer_add_frame(struct writer *writer, uint32_t module, uint64_t address)
{
    struct segment_stream *segment = lock_segment(writer);
    const uint32_t id = next_id(segment, &segment->last_frame);
    const size_t before = segment->frames.payload.size;
    frame_batch_add(&segment->frames, (struct frame_entry){id, module, address});
    unlock_after_adding(segment, segment->frames.payload.size - before);
    return id;
}

uint32_t writer_add_stack(struct writer *writer, uint32_t parent, uint32_t frame)
{
    struct segment_stream *segment = lock_segment(writer);
    const uint32_t id = next_id(segment, &segment->last_stack);
    const size_t before = segment->stacks.payload.size;
    stack_batch_add(&segment->stacks, (struct stack_entry){id, parent, frame});
    unlock_after_adding(segment, segment->stacks.payload.size - before);
    return id;
}

void writer_add_sample(struct writer *writer, const struct sample *sample)
{
    struct segment_stream *segment = lock_segment(writer);
    if (sample->event >= segment->samples.count)
        vector_resize(&segment->samples, (size_t)sample->event + 1);
    struct sample_batch *batch = &segment->samples.items[sample->event];
    const size_t before = batch->payload.size;
    struct sample shifted = *sample;
    shifted.time_ns -= MIN(shifted.time_ns, segment->origin_ns);
    sample_batch_add(batch, &shifted);
    unlock_after_adding(segment, batch->payload.size - before);
}

struct error *writer_flush(struct writer *writer)
{
    struct segment_stream *segment = lock_segment(writer);
    write_pending(segment);
    const int failure = segment->failure;
    pthread_mutex_unlock(&segment->mutex);
    return failure ? error_system(failure, "cannot write %s", segment->name) : NULL;
}

uint64_t writer_written_bytes(struct writer *writer)
{
    struct segment_stream *segment = lock_segment(writer);
    const uint64_t size = segment->written_bytes;
    pthread_mutex_unlock(&segment->mutex);
    return size;
}
