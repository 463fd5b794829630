#include "common/format/schema.h"

#include "common/base/cursor.h"

struct any_list {
    const uint8_t *items;
    size_t count;
};

/* clang-format off */
#define SCALAR_SCHEMA(type, field_kind) {.size = sizeof(type), .scalar = true, .field_count = 1, \
    .fields = &(const struct field){.kind = (field_kind)}}
/* clang-format on */
const struct schema u32_schema = SCALAR_SCHEMA(uint32_t, FIELD_U32);
const struct schema u64_schema = SCALAR_SCHEMA(uint64_t, FIELD_U64);
const struct schema measure_schema = SCALAR_SCHEMA(uint64_t, FIELD_MEASURE);
const struct schema string_schema = SCALAR_SCHEMA(string_item, FIELD_STRING);

static void encode_counted(struct buffer *payload, struct bytes bytes)
{
    buffer_append_varint(payload, bytes.size);
    buffer_append(payload, bytes.data, bytes.size);
}

static void encode_list(const struct schema *item, const void *member, uint64_t origin_ns,
                        struct buffer *payload)
{
    struct any_list list;
    memcpy(&list, member, sizeof(list));
    buffer_append_varint(payload, list.count);
    AUTO_BUFFER struct buffer fields = {0};
    for (size_t i = 0; i < list.count; i++) {
        fields.size = 0;
        schema_encode_since(item, list.items + i * item->size, origin_ns,
                            item->scalar ? payload : &fields);
        if (!item->scalar)
            encode_counted(payload, buffer_bytes(&fields));
    }
}

static void encode_field(const struct field *field, const void *member, uint64_t origin_ns,
                         struct buffer *payload)
{
    switch (field->kind) {
    case FIELD_BOOL:
        buffer_append_varint(payload, *(const bool *)member);
        break;
    case FIELD_U32:
        buffer_append_varint(payload, *(const uint32_t *)member);
        break;
    case FIELD_U64: {
        const uint64_t value = *(const uint64_t *)member;
        buffer_append_varint(payload, value - (field->is_time ? MIN(value, origin_ns) : 0));
        break;
    }
    case FIELD_SIGNED:
        buffer_append_signed(payload, *(const int64_t *)member);
        break;
    case FIELD_MEASURE: /* NOT_MEASURED wraps to 0 */
        buffer_append_varint(payload, *(const uint64_t *)member + 1);
        break;
    case FIELD_STRING: {
        const char *text = *(const char *const *)member;
        const size_t size = text ? strnlen(text, STRING_LIMIT_BYTES) : 0;
        encode_counted(payload, (struct bytes){(const uint8_t *)text, size});
        break;
    }
    case FIELD_BYTES:
        encode_counted(payload, *(const struct bytes *)member);
        break;
    case FIELD_LIST:
        encode_list(field->item, member, origin_ns, payload);
        break;
    }
}

void schema_encode_since(const struct schema *schema, const void *record, uint64_t origin_ns,
                         struct buffer *payload)
{
    for (size_t i = 0; i < schema->field_count; i++)
        encode_field(&schema->fields[i], (const char *)record + schema->fields[i].offset, origin_ns,
                     payload);
}

void schema_encode(const struct schema *schema, const void *record, struct buffer *payload)
{
    schema_encode_since(schema, record, 0, payload);
}

static struct cursor decode_list(const struct schema *item, struct cursor cursor,
                                 struct arena *arena, void *member);

static ALWAYS_INLINE void decode_field(const struct field *field, struct cursor *cursor,
                                       struct arena *arena, void *member)
{
    if (field->kind == FIELD_LIST) {
        *cursor = decode_list(field->item, *cursor, arena, member);
        return;
    }
    const uint64_t number = cursor_varint(cursor);
    if (field->kind == FIELD_U32) { /* by far the most common */
        if (number > UINT32_MAX)
            cursor_fail(cursor);
        *(uint32_t *)member = (uint32_t)number;
    } else if (field->kind == FIELD_U64 || field->kind == FIELD_MEASURE) {
        *(uint64_t *)member = number - (field->kind == FIELD_MEASURE);
    } else if (field->kind == FIELD_BOOL) {
        *(bool *)member = number != 0;
    } else if (field->kind == FIELD_SIGNED) {
        *(int64_t *)member = zigzag_decode(number);
    } else if (field->kind == FIELD_STRING) {
        if (number > STRING_LIMIT_BYTES)
            cursor_fail(cursor);
        const struct bytes text = cursor_bytes(cursor, number);
        *(const char **)member = text.size ? arena_copy(arena, text.data, text.size) : "";
    } else {
        const struct bytes bytes = cursor_bytes(cursor, number);
        *(struct bytes *)member = (struct bytes){
            bytes.size ? arena_copy(arena, bytes.data, bytes.size) : NULL, bytes.size};
    }
}

/* Of an older writer's record, which is zeroed: the rest of the fields read as a stored zero. */
static void fill_missing(const struct schema *schema, const struct field *field, uint8_t *record)
{
    for (; field < schema->fields + schema->field_count; field++) {
        if (field->kind == FIELD_MEASURE)
            *(uint64_t *)(record + field->offset) = NOT_MEASURED;
        else if (field->kind == FIELD_STRING)
            *(const char **)(record + field->offset) = "";
    }
}

/*
 * Takes the next `size` bytes. The cursor goes on beyond them, where it reads numbers faster than
 * near its end, so a field that ran over is found afterwards.
 */
static ALWAYS_INLINE void decode_fields(const struct schema *schema, struct cursor *cursor,
                                        uint64_t size, struct arena *arena, uint8_t *record)
{
    if (size > cursor->left) {
        cursor_fail(cursor);
        return;
    }
    struct cursor fields = *cursor;
    cursor_bytes(cursor, size);
    const struct field *field = schema->fields, *const end = field + schema->field_count;
    for (; field < end && fields.left > cursor->left; field++)
        decode_field(field, &fields, arena, record + field->offset);
    if (fields.failed || fields.left < cursor->left)
        cursor_fail(cursor);
    else if (field < end)
        fill_missing(schema, field, record);
}

/* By value, so that the callers' cursors can live in registers. */
static struct cursor decode_list(const struct schema *item, struct cursor cursor,
                                 struct arena *arena, void *member)
{
    const uint64_t count = cursor_varint(&cursor);
    if (count > cursor.left || count > LIST_LIMIT)
        cursor_fail(&cursor);
    if (!count || cursor.failed)
        return cursor;
    uint8_t *items = arena_allocate(arena, count, item->size);
    for (size_t i = 0; i < count && !cursor.failed; i++) {
        if (item->scalar)
            decode_field(item->fields, &cursor, arena, items + i * item->size);
        else
            decode_fields(item, &cursor, cursor_varint(&cursor), arena, items + i * item->size);
    }
    memcpy(member, &(struct any_list){items, count}, sizeof(struct any_list));
    return cursor;
}

void *schema_decode(const struct schema *schema, struct bytes payload, struct arena *arena)
{
    void *record = arena_allocate(arena, 1, schema->size);
    struct cursor cursor = cursor_over(payload);
    decode_fields(schema, &cursor, payload.size, arena, record);
    return cursor.failed ? NULL : record;
}
