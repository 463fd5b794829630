#include "record/java/jfr/types.h"

#include "common/base/text.h"

enum string_form {
    STRING_NULL,
    STRING_EMPTY,
    STRING_POOLED,
    STRING_UTF8,
    STRING_UNITS,
    STRING_LATIN1,
};

bool jfr_spend(struct jfr_chunk *chunk, struct cursor *cursor, uint64_t steps)
{
    if (steps > chunk->steps_left)
        cursor_fail(cursor);
    else
        chunk->steps_left -= steps;
    chunk->is_damaged |= cursor->failed;
    return !cursor->failed;
}

/* LEB128, except that a ninth byte has eight bits. */
uint64_t jfr_read_integer(struct cursor *cursor)
{
    uint64_t number = 0;
    for (uint32_t shift = 0; shift < 56; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return number | (uint64_t)cursor_u8(cursor) << 56;
}

uint64_t jfr_read_string(struct jfr_chunk *chunk, struct cursor *cursor, struct buffer *text)
{
    const uint8_t form = cursor_u8(cursor);
    const uint64_t length = form > STRING_EMPTY ? jfr_read_integer(cursor) : 0;
    if (form == STRING_POOLED)
        return length;
    if (form > STRING_LATIN1 || length > cursor->left)
        cursor_fail(cursor);
    jfr_spend(chunk, cursor, length);
    for (uint64_t i = 0; i < length && !cursor->failed; i++) {
        const uint16_t unit =
            form == STRING_UNITS ? (uint16_t)jfr_read_integer(cursor) : cursor_u8(cursor);
        if (!text || text->size >= JFR_TEXT_LIMIT_BYTES)
            continue;
        if (form == STRING_UTF8 && unit)
            buffer_append_byte(text, (uint8_t)unit);
        else
            utf8_append(text, !unit || unit >> 11 == 0xd800 >> 11 ? REPLACEMENT_CHARACTER : unit);
    }
    return 0;
}

static const char *read_indexed(struct jfr_chunk *chunk, struct cursor *cursor)
{
    const uint64_t index = jfr_read_integer(cursor);
    if (index < chunk->strings.count)
        return chunk->strings.items[index];
    cursor_fail(cursor);
    return "";
}

static enum jfr_encoding encoding_of(const char *name)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"boolean", JFR_BYTE},  {"byte", JFR_BYTE},    {"float", JFR_FLOAT},
        {"double", JFR_DOUBLE}, {"char", JFR_INTEGER}, {"short", JFR_INTEGER},
        {"int", JFR_INTEGER},   {"long", JFR_INTEGER}, {"java.lang.String", JFR_STRING},
    };
    for (size_t i = 0; i < ARRAY_COUNT(primitives); i++)
        if (string_equal(name, primitives[i].name))
            return primitives[i].encoding;
    return JFR_STRUCTURE;
}

/* The description is a tree like XML's. Of its elements only classes and their fields matter. */
static void read_element(struct jfr_chunk *chunk, struct cursor *cursor, uint32_t depth)
{
    const char *element = read_indexed(chunk, cursor);
    struct jfr_member found = {""};
    for (uint64_t left = jfr_read_integer(cursor); left && jfr_spend(chunk, cursor, 1); left--) {
        const char *key = read_indexed(chunk, cursor), *value = read_indexed(chunk, cursor);
        if (string_equal(key, "name"))
            found.name = value;
        if (string_equal(key, "id") || string_equal(key, "class"))
            found.type_id = strtoull(value, NULL, 10);
        found.is_constant |= string_equal(key, "constantPool") && string_equal(value, "true");
        found.is_array |= string_equal(key, "dimension") && string_equal(value, "1");
    }
    if (string_equal(element, "class")) {
        vector_push(&chunk->types,
                    (struct jfr_type){found.type_id, found.name, encoding_of(found.name),
                                      (uint32_t)chunk->members.count});
        id_map_set(&chunk->type_numbers, found.type_id, (uint32_t)chunk->types.count);
    } else if (string_equal(element, "field") && chunk->types.count) {
        vector_push(&chunk->members, found);
        vector_last(&chunk->types)->member_count++;
    }
    if (depth == JFR_DEPTH_LIMIT)
        cursor_fail(cursor);
    for (uint64_t left = jfr_read_integer(cursor); left && jfr_spend(chunk, cursor, 1); left--)
        read_element(chunk, cursor, depth + 1);
}

void jfr_read_types(struct jfr_chunk *chunk, struct cursor *cursor)
{
    for (size_t i = 0; i < 5; i++) /* size, type, start, duration and version */
        jfr_read_integer(cursor);
    AUTO_BUFFER struct buffer text = {0};
    for (uint64_t left = jfr_read_integer(cursor); left && jfr_spend(chunk, cursor, 1); left--) {
        text.size = 0;
        jfr_read_string(chunk, cursor, &text);
        vector_push(&chunk->strings, arena_string(&chunk->arena, buffer_string(&text)));
    }
    read_element(chunk, cursor, 0);
}

const struct jfr_type *jfr_type_of(const struct jfr_chunk *chunk, uint64_t id)
{
    const uint32_t number = id_map_get(&chunk->type_numbers, id);
    return number ? &chunk->types.items[number - 1] : NULL;
}
