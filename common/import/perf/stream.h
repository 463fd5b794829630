/* The records in the order of the file, those inside compressed records among them. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/input_file.h"
#include "common/import/perf/layout.h"

struct stored_record {
    struct bytes bytes;    /* with its header */
    struct bytes appendix; /* the payload that follows some kinds */
    bool is_lasting;       /* it lies in the file; else it is good until the next one is read */
};

struct record_stream {
    struct input_file *file;
    struct cursor stored;
    const char *problem; /* why it ended early; or NULL */
    size_t touched_bytes;

    /* All compressed records together are one zstd stream, and a record may span two of them. */
    struct ZSTD_DCtx_s *unpacker;
    struct bytes packed;
    bool unpacker_has_more;
    struct buffer unpacked;
    size_t unpacked_offset;
    uint64_t unpacking_room_bytes;
};

void record_stream_init(struct record_stream *stream, struct input_file *file,
                        struct bytes records);
void record_stream_deinit(struct record_stream *stream);

bool record_stream_next(struct record_stream *stream, struct stored_record *record);
/* Tells that so much of the file was read again. Now and then its pages are let go. */
void record_stream_touch(struct record_stream *stream, size_t size);
