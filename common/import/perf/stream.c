#include "common/import/perf/stream.h"

#include <zstd.h>

#define RESIDENT_LIMIT_BYTES (16 * MIB)
#define UNPACK_STEP_BYTES (256 * KIB)
/* Mostly empty stack copies shrink up to 2,000-fold. zstd could grow 32,000-fold. */
#define EXPANSION_LIMIT 8192

#define ENDS_INSIDE_RECORD "it ends inside a record"

void record_stream_init(struct record_stream *stream, struct input_file *file, struct bytes records)
{
    *stream = (struct record_stream){.file = file,
                                     .stored = cursor_over(records),
                                     .unpacking_room_bytes = records.size * EXPANSION_LIMIT};
}

void record_stream_deinit(struct record_stream *stream)
{
    ZSTD_freeDCtx(stream->unpacker);
    buffer_deinit(&stream->unpacked);
}

void record_stream_touch(struct record_stream *stream, size_t size)
{
    stream->touched_bytes += size;
    if (stream->touched_bytes < RESIDENT_LIMIT_BYTES)
        return;
    stream->touched_bytes = 0;
    input_file_release(stream->file, stream->file->bytes.size);
}

/* False if there is no whole one; the cursor is then left as it was. */
static bool take_record(struct record_stream *stream, struct cursor *cursor, struct bytes *record)
{
    if (cursor->left < RECORD_HEADER_BYTES)
        return false;
    const size_t size = record_header((struct bytes){cursor->next, cursor->left}).size;
    if (size < RECORD_HEADER_BYTES)
        stream->problem = "a record has an impossible size";
    if (size < RECORD_HEADER_BYTES || size > cursor->left)
        return false;
    *record = cursor_bytes(cursor, size);
    return true;
}

static bool take_unpacked(struct record_stream *stream, struct bytes *record)
{
    struct cursor cursor = cursor_over(buffer_bytes(&stream->unpacked));
    cursor_bytes(&cursor, stream->unpacked_offset);
    if (!take_record(stream, &cursor, record))
        return false;
    stream->unpacked_offset += record->size;
    return true;
}

static void unpack_more(struct record_stream *stream)
{
    struct buffer *unpacked = &stream->unpacked;
    unpacked->size -= stream->unpacked_offset;
    if (unpacked->size)
        memmove(unpacked->data, unpacked->data + stream->unpacked_offset, unpacked->size);
    stream->unpacked_offset = 0;
    if (!stream->unpacker && !(stream->unpacker = ZSTD_createDCtx()))
        out_of_memory(UNPACK_STEP_BYTES);

    ZSTD_inBuffer input = {stream->packed.data, stream->packed.size};
    ZSTD_outBuffer output = {buffer_reserve(unpacked, UNPACK_STEP_BYTES), UNPACK_STEP_BYTES};
    if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &output, &input)))
        stream->problem = "its compressed data is damaged";
    else if (output.pos > stream->unpacking_room_bytes)
        stream->problem = "its compressed data grows more than 8,192-fold";
    stream->unpacking_room_bytes -= output.pos;
    stream->packed = (struct bytes){stream->packed.data + input.pos, input.size - input.pos};
    stream->unpacker_has_more = output.pos == output.size;
    unpacked->size += output.pos;
}

static bool take_stored(struct record_stream *stream, struct stored_record *record)
{
    if (!take_record(stream, &stream->stored, &record->bytes)) {
        if (!stream->problem &&
            (stream->stored.left || stream->unpacked_offset < stream->unpacked.size))
            stream->problem = ENDS_INSIDE_RECORD;
        return false;
    }
    const uint32_t type = record_header(record->bytes).type;
    struct cursor body = record_body(record->bytes);
    if (type == TOOL_TRACING_DATA)
        record->appendix = cursor_bytes(&stream->stored, cursor_u32(&body));
    else if (type == TOOL_AUXTRACE)
        record->appendix = cursor_bytes(&stream->stored, cursor_u64(&body));
    else if (type == TOOL_COMPRESSED)
        stream->packed = cursor_rest(&body);
    else if (type == TOOL_COMPRESSED_SIZED)
        stream->packed = cursor_bytes(&body, cursor_u64(&body));
    if (stream->stored.failed || body.failed)
        stream->problem = ENDS_INSIDE_RECORD;
    record->is_lasting = true;
    record_stream_touch(stream, record->bytes.size + record->appendix.size);
    return true;
}

bool record_stream_next(struct record_stream *stream, struct stored_record *record)
{
    *record = (struct stored_record){0};
    while (!stream->problem) {
        if (take_unpacked(stream, &record->bytes))
            return true;
        if (stream->packed.size || stream->unpacker_has_more)
            unpack_more(stream);
        else if (!stream->problem)
            return take_stored(stream, record);
    }
    return false;
}
