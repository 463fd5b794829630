/* What the files of this folder share: a chunk's types, and its plainest values. */
#pragma once

#include "common/base/buffer.h"
#include "record/java/jfr/chunk.h"

#define JFR_DEPTH_LIMIT 16
#define JFR_TEXT_LIMIT_BYTES 4096

enum jfr_encoding {
    JFR_STRUCTURE,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
    JFR_INTEGER,
    JFR_STRING,
};

struct jfr_type {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    uint32_t first_member, member_count;
};

struct jfr_member {
    const char *name;
    uint64_t type_id;
    bool is_constant; /* the value is a key of its type's pool */
    bool is_array;
};

/* Pays for so many steps. False, with the cursor failed, once they have run out. */
bool jfr_spend(struct jfr_chunk *chunk, struct cursor *cursor, uint64_t steps);
uint64_t jfr_read_integer(struct cursor *cursor);
/* Appends it to `text` unless that is NULL. Returns the key of one that is in the pool; or 0. */
uint64_t jfr_read_string(struct jfr_chunk *chunk, struct cursor *cursor, struct buffer *text);

/* From the start of the event that describes them. */
void jfr_read_types(struct jfr_chunk *chunk, struct cursor *cursor);
/* NULL if there is none. */
const struct jfr_type *jfr_type_of(const struct jfr_chunk *chunk, uint64_t id);
