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

static void decode_field(const struct field *field, struct cursor *cursor, struct arena *arena,
                         void *member);

static bool decode_fields(const struct schema *schema, struct bytes payload, struct arena *arena,
                          void *record)
{
    static const uint8_t zero = 0;
    struct cursor cursor = cursor_over(payload);
    for (size_t i = 0; i < schema->field_count && !cursor.failed; i++) {
        if (!cursor.left) /* an older writer's record: every kind of field has a zero */
            cursor = cursor_over((struct bytes){&zero, 1});
        decode_field(&schema->fields[i], &cursor, arena, (char *)record + schema->fields[i].offset);
    }
    return !cursor.failed;
}

static void decode_list(const struct schema *item, struct cursor *cursor, struct arena *arena,
                        void *member)
{
    const uint64_t count = cursor_varint(cursor);
    if (count > cursor->left || count > LIST_LIMIT) {
        cursor_fail(cursor);
        return;
    }
    uint8_t *items = count ? arena_allocate(arena, count, item->size) : NULL;
    for (size_t i = 0; i < count && !cursor->failed; i++) {
        if (item->scalar)
            decode_field(item->fields, cursor, arena, items + i * item->size);
        else if (!decode_fields(item, cursor_counted(cursor), arena, items + i * item->size))
            cursor_fail(cursor);
    }
    memcpy(member, &(struct any_list){items, count}, sizeof(struct any_list));
}

static void decode_field(const struct field *field, struct cursor *cursor, struct arena *arena,
                         void *member)
{
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)member = cursor_varint(cursor) != 0;
        break;
    case FIELD_U32:
        *(uint32_t *)member = cursor_varint32(cursor);
        break;
    case FIELD_U64:
        *(uint64_t *)member = cursor_varint(cursor);
        break;
    case FIELD_SIGNED:
        *(int64_t *)member = cursor_signed(cursor);
        break;
    case FIELD_MEASURE:
        *(uint64_t *)member = cursor_varint(cursor) - 1;
        break;
    case FIELD_STRING: {
        const struct bytes text = cursor_counted(cursor);
        if (text.size > STRING_LIMIT_BYTES)
            cursor_fail(cursor);
        else
            *(const char **)member = text.size ? arena_copy(arena, text.data, text.size) : "";
        break;
    }
    case FIELD_BYTES: {
        struct bytes bytes = cursor_counted(cursor);
        if (bytes.size)
            bytes.data = arena_copy(arena, bytes.data, bytes.size);
        *(struct bytes *)member = bytes;
        break;
    }
    case FIELD_LIST:
        decode_list(field->item, cursor, arena, member);
        break;
    }
}

void *schema_decode(const struct schema *schema, struct bytes payload, struct arena *arena)
{
    void *record = arena_allocate(arena, 1, schema->size);
    return decode_fields(schema, payload, arena, record) ? record : NULL;
}
