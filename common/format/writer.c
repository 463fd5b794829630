#include "common/format/writer.h"

#include "common/base/file.h"
#include "common/format/container.h"

#include <errno.h>
#include <lz4frame.h>
#include <pthread.h>

#define CHUNK_TARGET_BYTES (256 * KIB)
#define COMPRESSION_LEVEL 6

struct writer {
    pthread_mutex_t mutex;
    int fd;
    char *name;
    uint32_t version;
    int failure; /* an errno value */
    uint64_t written_bytes;
    uint32_t last_frame;
    uint32_t last_stack;

    size_t pending_bytes;
    struct buffer records;
    struct frame_batch frames;
    struct stack_batch stacks;
    VECTOR(struct sample_batch) samples; /* by event */

    struct buffer scratch;
};

struct writer *writer_create(int fd, const char *name)
{
    struct writer *writer = NEW(struct writer);
    pthread_mutex_init(&writer->mutex, NULL);
    writer->version = FORMAT_VERSION_FIRST;
    writer_restart(writer, fd, name);
    return writer;
}

void writer_restart(struct writer *writer, int fd, const char *name)
{
    pthread_mutex_lock(&writer->mutex);
    char *own_name = string_copy(name);
    free(writer->name);
    writer->name = own_name;
    writer->fd = fd;
    writer->failure = 0;
    writer->written_bytes = writer->last_frame = 0;
    writer->last_stack = STACK_FIRST_DEFINED - 1;
    pthread_mutex_unlock(&writer->mutex);
}

void writer_require_newest_version(struct writer *writer)
{
    writer->version = FORMAT_VERSION;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    VECTOR_EACH (batch, &writer->samples)
        buffer_deinit(&batch->payload);
    vector_deinit(&writer->samples);
    buffer_deinit(&writer->stacks.payload);
    buffer_deinit(&writer->frames.payload);
    buffer_deinit(&writer->records);
    buffer_deinit(&writer->scratch);
    pthread_mutex_destroy(&writer->mutex);
    free(writer->name);
    free(writer);
}

/* Moves the payload into the chunk, as a record. */
static void move_record(struct writer *writer, uint32_t type, struct buffer *payload)
{
    if (!payload->size)
        return;
    buffer_append_varint(&writer->records, type);
    buffer_append_varint(&writer->records, payload->size);
    buffer_append(&writer->records, payload->data, payload->size);
    payload->size = 0;
}

/* Returns 0 or an errno value. */
static int compress_and_write(struct writer *writer)
{
    struct buffer *output = &writer->scratch;
    if (!writer->written_bytes) {
        buffer_append(output, PREAMBLE_SIGNATURE, PREAMBLE_SIGNATURE_BYTES);
        buffer_append(output, &writer->version, sizeof(uint32_t));
    }
    const LZ4F_preferences_t preferences = {
        .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled,
                      .contentSize = writer->records.size},
        .compressionLevel = COMPRESSION_LEVEL,
    };
    const size_t bound = LZ4F_compressFrameBound(writer->records.size, &preferences);
    const size_t size =
        LZ4F_compressFrame(buffer_reserve(output, bound), bound, writer->records.data,
                           writer->records.size, &preferences);
    if (LZ4F_isError(size))
        return ENOMEM; /* given room for the bound, it can fail in no other way */
    output->size += size;
    const int code = fd_write_all(writer->fd, output->data, output->size);
    if (!code)
        writer->written_bytes += output->size;
    return code;
}

static void write_records(struct writer *writer)
{
    if (writer->records.size && !writer->failure)
        writer->failure = compress_and_write(writer);
    writer->records.size = writer->scratch.size = 0;
}

/* Samples get a chunk of their own, so that a pass over definitions need not decompress them. */
static void write_pending(struct writer *writer)
{
    move_record(writer, RECORD_FRAMES, &writer->frames.payload);
    move_record(writer, RECORD_STACKS, &writer->stacks.payload);
    write_records(writer);
    VECTOR_EACH (batch, &writer->samples)
        move_record(writer, RECORD_SAMPLES, &batch->payload);
    write_records(writer);
    writer->pending_bytes = 0;
}

static void unlock_after_adding(struct writer *writer, size_t added_bytes)
{
    writer->pending_bytes += added_bytes;
    if (writer->pending_bytes >= CHUNK_TARGET_BYTES)
        write_pending(writer);
    pthread_mutex_unlock(&writer->mutex);
}

void writer_add(struct writer *writer, const struct schema *schema, const void *record)
{
    pthread_mutex_lock(&writer->mutex);
    if (schema->type == RECORD_END) /* it must come after the open batches */
        write_pending(writer);
    schema_encode(schema, record, &writer->scratch);
    const size_t size = writer->scratch.size;
    if (size > RECORD_LIMIT_BYTES && !writer->failure)
        writer->failure = EMSGSIZE;
    move_record(writer, schema->type, &writer->scratch);
    unlock_after_adding(writer, size);
}

/* Ids are never reused; a recording that has run out of them ends. */
static uint32_t next_id(struct writer *writer, uint32_t *last)
{
    if (*last == UINT32_MAX && !writer->failure)
        writer->failure = EOVERFLOW;
    return *last == UINT32_MAX ? *last : ++*last;
}

uint32_t writer_add_frame(struct writer *writer, uint32_t module, uint64_t address)
{
    pthread_mutex_lock(&writer->mutex);
    const uint32_t id = next_id(writer, &writer->last_frame);
    const size_t before = writer->frames.payload.size;
    frame_batch_add(&writer->frames, (struct frame_entry){id, module, address});
    unlock_after_adding(writer, writer->frames.payload.size - before);
    return id;
}

uint32_t writer_add_stack(struct writer *writer, uint32_t parent, uint32_t frame)
{
    pthread_mutex_lock(&writer->mutex);
    const uint32_t id = next_id(writer, &writer->last_stack);
    const size_t before = writer->stacks.payload.size;
    stack_batch_add(&writer->stacks, (struct stack_entry){id, parent, frame});
    unlock_after_adding(writer, writer->stacks.payload.size - before);
    return id;
}

void writer_add_sample(struct writer *writer, const struct sample *sample)
{
    pthread_mutex_lock(&writer->mutex);
    if (sample->event >= writer->samples.count)
        vector_resize(&writer->samples, (size_t)sample->event + 1);
    struct sample_batch *batch = &writer->samples.items[sample->event];
    const size_t before = batch->payload.size;
    sample_batch_add(batch, sample);
    unlock_after_adding(writer, batch->payload.size - before);
}

struct error *writer_flush(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    write_pending(writer);
    const int failure = writer->failure;
    pthread_mutex_unlock(&writer->mutex);
    return failure ? error_system(failure, "cannot write %s", writer->name) : NULL;
}

uint64_t writer_written_bytes(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    const uint64_t size = writer->written_bytes;
    pthread_mutex_unlock(&writer->mutex);
    return size;
}
