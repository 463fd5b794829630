/*
 * Records described by tables. A record type is a structure and a schema that lists its members in
 * the order they are stored; one encoder and one decoder serve them all. Fields are only ever added
 * at the end: a reader ignores those it does not know, and takes missing ones as zero, empty or
 * not measured. docs/format.md is the specification.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"

/* A list inside a record. It does not own its items. */
#define LIST(type)         \
    struct {               \
        const type *items; \
        size_t count;      \
    }
/* Initialises a list from a vector. */
#define LIST_OF(vector)                \
    {                                  \
        (vector).items, (vector).count \
    }
typedef const char *string_item;

#define LIST_LIMIT (UINT32_C(1) << 20)
#define STRING_LIMIT_BYTES MIB /* a longer one is cut when written, and malformed when read */

enum field_kind {
    FIELD_BOOL,
    FIELD_U32, /* enums too */
    FIELD_U64,
    FIELD_SIGNED,
    FIELD_MEASURE, /* a uint64_t that may be NOT_MEASURED */
    FIELD_STRING,  /* NULL is written as empty; never NULL when read */
    FIELD_BYTES,
    FIELD_LIST,
};

struct field {
    enum field_kind kind;
    size_t offset;
    const struct schema *item; /* of a list */
    bool is_time;              /* a point in time, in nanoseconds: see schema_encode_since() */
};

struct schema {
    uint32_t type; /* an enum record_type; 0 for the items of a list */
    size_t size;
    const struct field *fields;
    size_t field_count;
    bool scalar; /* items that are one bare field, with no length before it */
};

/* clang-format off */
#define FIELD(type, member) {.offset = offsetof(type, member), .kind = _Generic(((type *)0)->member, \
    bool: FIELD_BOOL, uint32_t: FIELD_U32, uint64_t: FIELD_U64, int64_t: FIELD_SIGNED, \
    const char *: FIELD_STRING, struct bytes: FIELD_BYTES)}
#define TIME_FIELD(type, member) {.offset = offsetof(type, member), .is_time = true, \
    .kind = _Generic(((type *)0)->member, uint64_t: FIELD_U64)}
#define MEASURE_FIELD(type, member) {.offset = offsetof(type, member), .kind = FIELD_MEASURE}
#define LIST_FIELD(type, member, item_schema) \
    {.offset = offsetof(type, member), .kind = FIELD_LIST, .item = &(item_schema)}
#define SCHEMA(record_type, structure, ...) {.type = (record_type), .size = sizeof(structure), \
    .fields = (const struct field[]){__VA_ARGS__}, \
    .field_count = sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field)}
/* clang-format on */

/* For LIST(uint32_t), LIST(uint64_t) and LIST(string_item). */
extern const struct schema u32_schema, u64_schema, measure_schema, string_schema;

void schema_encode(const struct schema *schema, const void *record, struct buffer *payload);
/* Stores its points in time as counted from `origin_ns`, and earlier ones as 0. */
void schema_encode_since(const struct schema *schema, const void *record, uint64_t origin_ns,
                         struct buffer *payload);
/* The record with all it points to, in the arena; NULL if the payload is malformed. */
void *schema_decode(const struct schema *schema, struct bytes payload, struct arena *arena);
