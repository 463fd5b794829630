/* What the writer and the reader agree on: the preamble, the limits and the record numbers. */
#pragma once

#include "common/base/macros.h"

/* A skippable lz4 frame of 12 bytes: the signature, then the version as 32 bits. */
#define PREAMBLE_SIGNATURE "\x5b\x2a\x4d\x18\x0c\0\0\0KRECORD\0"
#define PREAMBLE_SIGNATURE_BYTES 16
#define PREAMBLE_BYTES 20
/* A segment states the lowest version that reads it right. */
#define FORMAT_VERSION_FIRST 1
#define FORMAT_VERSION 2 /* adds what only other tools' files need: see docs/format.md */

/* A chunk is one lz4 frame of whole records. ("Frame" alone always means a stack's.) */
#define CHUNK_LIMIT_BYTES (16 * MIB)
#define RECORD_LIMIT_BYTES (12 * MIB)
/* Four times what the unwinder gives, which leaves room for the longest kernel call chain. */
#define STACK_LIMIT_FRAMES 32768

enum record_type {
    RECORD_HEADER = 1,
    RECORD_EVENT,
    RECORD_STATUS,
    RECORD_NOTE,
    RECORD_END,
    RECORD_THREAD,
    RECORD_MODULE,
    RECORD_FRAMES,
    RECORD_STACKS,
    RECORD_SAMPLES,

    RECORD_INDEX = 12,
    RECORD_SUMMED_FRAMES,
    RECORD_SUMMED_STACKS,
    RECORD_SUMS,

    RECORD_FUNCTION = 16,
    RECORD_FRAME_NAMES,
    RECORD_FUNCTION_SOURCES,
    RECORD_FRAME_LINES,
    RECORD_SOURCE_FILE,
    RECORD_SOURCE_TEXT,
    RECORD_MODULE_SYMBOLS,
    RECORD_CODE,

    /* Each family numbers up to 16 types of its own from here. */
    RECORD_FAMILY_LOCKS = 32,
    RECORD_FAMILY_COUNTERS = 48,
    RECORD_FAMILY_SYSTEM = 64,
    RECORD_FAMILY_HEAP = 80,
    RECORD_FAMILY_GC = 96,
    RECORD_TYPE_LIMIT = 128,
};
