/*
 * Reads one chunk of a Flight Recorder file. A chunk describes its own types, so values are found
 * by the names of their fields, and only when asked for. It is untrusted: the work that it can
 * cause is bounded by its size.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/interner.h"

struct jfr_chunk {
    struct bytes bytes;
    uint64_t start_ns; /* since 1970 */
    uint64_t start_ticks, ticks_per_s;
    bool is_damaged; /* so some values were missing */

    /* Private. */
    uint64_t steps_left;
    struct arena arena;
    string_vector strings;
    VECTOR(struct jfr_type) types;
    VECTOR(struct jfr_member) members;
    struct id_map type_numbers;
    struct interner constant_keys;
    u32_vector constant_offsets;
};

/* Zeroed, it is missing, and so is all that is asked of it. Equal constants have equal offsets. */
struct jfr_value {
    const struct jfr_type *type;
    uint32_t offset;
};

/* Takes the next chunk off the file. Deinit accepts one that failed. */
MUST_CHECK struct error *jfr_chunk_init(struct jfr_chunk *chunk, struct cursor *file);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

typedef void jfr_visitor(void *context, struct jfr_value value);
void jfr_each_event(struct jfr_chunk *chunk, const char *type, jfr_visitor *visit, void *context);
/* Of a field that is an array. */
void jfr_each_item(struct jfr_chunk *chunk, struct jfr_value value, const char *field,
                   jfr_visitor *visit, void *context);

/* A path is like "method.type.name". */
struct jfr_value jfr_field(struct jfr_chunk *chunk, struct jfr_value value, const char *path);
uint64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value, const char *path);
/* It lasts as long as the chunk. Empty if it is missing. */
const char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value, const char *path);
