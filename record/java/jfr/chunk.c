#include "record/java/jfr/chunk.h"

#include "common/base/text.h"
#include "record/java/jfr/types.h"

#define HEADER_BYTES 68
#define MAGIC_AND_MAJOR_VERSION "FLR\0\0\2"
#define PACKED_INTEGERS 1
#define CONSTANTS_EVENT 1
#define STEPS_PER_BYTE 128

static struct cursor cursor_at(const struct jfr_chunk *chunk, uint64_t offset)
{
    struct cursor cursor = cursor_over(chunk->bytes);
    cursor_bytes(&cursor, offset);
    return cursor;
}

static struct jfr_value value_at(const struct jfr_chunk *chunk, const struct jfr_type *type,
                                 const struct cursor *cursor)
{
    return cursor->failed ? (struct jfr_value){0}
                          : (struct jfr_value){type, (uint32_t)(cursor->next - chunk->bytes.data)};
}

static void skip_value(struct jfr_chunk *chunk, struct cursor *cursor, const struct jfr_type *type,
                       uint32_t depth);

static void skip_item(struct jfr_chunk *chunk, struct cursor *cursor,
                      const struct jfr_member *member, uint32_t depth)
{
    if (member->is_constant)
        jfr_read_integer(cursor);
    else
        skip_value(chunk, cursor, jfr_type_of(chunk, member->type_id), depth + 1);
}

static void skip_member(struct jfr_chunk *chunk, struct cursor *cursor,
                        const struct jfr_member *member, uint32_t depth)
{
    uint64_t left = member->is_array ? jfr_read_integer(cursor) : 1;
    for (; left && jfr_spend(chunk, cursor, 1); left--)
        skip_item(chunk, cursor, member, depth);
}

static void skip_value(struct jfr_chunk *chunk, struct cursor *cursor, const struct jfr_type *type,
                       uint32_t depth)
{
    static const uint8_t sizes[] = {[JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8};
    if (!type || depth == JFR_DEPTH_LIMIT)
        cursor_fail(cursor);
    else if (type->encoding == JFR_INTEGER)
        jfr_read_integer(cursor);
    else if (type->encoding == JFR_STRING)
        jfr_read_string(chunk, cursor, NULL);
    else if (type->encoding != JFR_STRUCTURE)
        cursor_bytes(cursor, sizes[type->encoding]);
    else
        for (uint32_t i = 0; i < type->member_count && !cursor->failed; i++)
            skip_member(chunk, cursor, &chunk->members.items[type->first_member + i], depth);
}

/* Leaves `body` after the event's type, which it returns. `events` fails at a damaged one. */
static uint64_t next_event(struct cursor *events, struct cursor *body)
{
    struct cursor ahead = *events;
    *body = cursor_over(cursor_bytes(events, jfr_read_integer(&ahead)));
    jfr_read_integer(body);
    const uint64_t type = jfr_read_integer(body);
    if (body->failed)
        cursor_fail(events);
    return type;
}

static void index_pool(struct jfr_chunk *chunk, struct cursor *body)
{
    const uint64_t type_id = jfr_read_integer(body);
    const struct jfr_type *type = jfr_type_of(chunk, type_id);
    for (uint64_t left = jfr_read_integer(body); left && jfr_spend(chunk, body, 1); left--) {
        const uint64_t key[] = {type_id, jfr_read_integer(body)};
        const uint32_t offset = value_at(chunk, type, body).offset;
        skip_value(chunk, body, type, 0);
        if (!body->failed &&
            interner_add(&chunk->constant_keys, key, sizeof(key)) > chunk->constant_offsets.count)
            vector_push(&chunk->constant_offsets, offset);
    }
}

static bool index_constants(struct jfr_chunk *chunk)
{
    struct cursor events = cursor_at(chunk, HEADER_BYTES), body;
    while (events.left) {
        if (next_event(&events, &body) != CONSTANTS_EVENT)
            continue;
        for (size_t i = 0; i < 3; i++) /* start, duration, and the way to the one before */
            jfr_read_integer(&body);
        cursor_bytes(&body, 1);
        for (uint64_t left = jfr_read_integer(&body); left && jfr_spend(chunk, &body, 1); left--)
            index_pool(chunk, &body);
        chunk->is_damaged |= body.failed;
    }
    return !events.failed;
}

static uint64_t header_word(struct cursor *header)
{
    return __builtin_bswap64(cursor_u64(header));
}

struct error *jfr_chunk_init(struct jfr_chunk *chunk, struct cursor *file)
{
    *chunk = (struct jfr_chunk){0};
    struct cursor header = *file;
    const struct bytes magic = cursor_bytes(&header, 8);
    const uint64_t size = header_word(&header);
    header_word(&header);
    const uint64_t types_offset = header_word(&header);
    chunk->start_ns = header_word(&header);
    header_word(&header);
    chunk->start_ticks = header_word(&header);
    chunk->ticks_per_s = header_word(&header);
    const uint32_t features = __builtin_bswap32(cursor_u32(&header));
    chunk->bytes = cursor_bytes(file, size);
    if (header.failed || file->failed || size < HEADER_BYTES || size > UINT32_MAX)
        return error_failed("Flight Recorder's file is cut short");
    if (memcmp(magic.data, MAGIC_AND_MAJOR_VERSION, sizeof(MAGIC_AND_MAJOR_VERSION) - 1) != 0 ||
        !(features & PACKED_INTEGERS) || !chunk->ticks_per_s)
        return error_failed("Flight Recorder's file is of an unknown version");
    chunk->steps_left = size * STEPS_PER_BYTE;
    struct cursor types = cursor_at(chunk, types_offset);
    jfr_read_types(chunk, &types);
    return !types.failed && index_constants(chunk)
               ? NULL
               : error_failed("Flight Recorder's file is damaged");
}

void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
    arena_deinit(&chunk->arena);
    vector_deinit(&chunk->strings);
    vector_deinit(&chunk->types);
    vector_deinit(&chunk->members);
    id_map_deinit(&chunk->type_numbers);
    interner_deinit(&chunk->constant_keys);
    vector_deinit(&chunk->constant_offsets);
}

void jfr_each_event(struct jfr_chunk *chunk, const char *type, jfr_visitor *visit, void *context)
{
    const struct jfr_type *wanted = NULL;
    VECTOR_EACH (each, &chunk->types)
        wanted = string_equal(each->name, type) ? each : wanted;
    struct cursor events = cursor_at(chunk, HEADER_BYTES), body;
    while (wanted && events.left)
        if (next_event(&events, &body) == wanted->id && !body.failed)
            visit(context, value_at(chunk, wanted, &body));
}

static struct jfr_value constant_of(const struct jfr_chunk *chunk, uint64_t type_id, uint64_t id)
{
    const uint64_t key[] = {type_id, id};
    const uint32_t number = interner_find(&chunk->constant_keys, key, sizeof(key));
    return number ? (struct jfr_value){jfr_type_of(chunk, type_id),
                                       chunk->constant_offsets.items[number - 1]}
                  : (struct jfr_value){0};
}

static struct jfr_value item_at(const struct jfr_chunk *chunk, struct cursor cursor,
                                const struct jfr_member *member)
{
    return member->is_constant ? constant_of(chunk, member->type_id, jfr_read_integer(&cursor))
                               : value_at(chunk, jfr_type_of(chunk, member->type_id), &cursor);
}

/* Leaves the cursor at it. NULL if there is none. */
static const struct jfr_member *seek_member(struct jfr_chunk *chunk, struct jfr_value value,
                                            const char *name, size_t length, struct cursor *cursor)
{
    *cursor = cursor_at(chunk, value.offset);
    for (uint32_t i = 0; value.type && i < value.type->member_count; i++) {
        const struct jfr_member *member = &chunk->members.items[value.type->first_member + i];
        if (!jfr_spend(chunk, cursor, 1))
            break;
        if (!strncmp(member->name, name, length) && !member->name[length])
            return member;
        skip_member(chunk, cursor, member, 0);
    }
    return NULL;
}

void jfr_each_item(struct jfr_chunk *chunk, struct jfr_value value, const char *field,
                   jfr_visitor *visit, void *context)
{
    struct cursor cursor;
    const struct jfr_member *member = seek_member(chunk, value, field, strlen(field), &cursor);
    uint64_t left = member && member->is_array ? jfr_read_integer(&cursor) : 0;
    for (; left && jfr_spend(chunk, &cursor, 1); left--) {
        visit(context, item_at(chunk, cursor, member));
        skip_item(chunk, &cursor, member, 0);
    }
}

struct jfr_value jfr_field(struct jfr_chunk *chunk, struct jfr_value value, const char *path)
{
    while (*path && value.type) {
        const size_t length = strcspn(path, ".");
        struct cursor cursor;
        const struct jfr_member *member = seek_member(chunk, value, path, length, &cursor);
        value =
            member && !member->is_array ? item_at(chunk, cursor, member) : (struct jfr_value){0};
        path += length + (path[length] == '.');
    }
    return value.type ? value : (struct jfr_value){0};
}

uint64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value, const char *path)
{
    value = jfr_field(chunk, value, path);
    struct cursor cursor = cursor_at(chunk, value.offset);
    if (value.type && value.type->encoding == JFR_BYTE)
        return cursor_u8(&cursor);
    return value.type && value.type->encoding == JFR_INTEGER ? jfr_read_integer(&cursor) : 0;
}

const char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    value = jfr_field(chunk, value, path);
    for (size_t i = 0; i < 2 && value.type && value.type->encoding == JFR_STRING; i++) {
        struct cursor cursor = cursor_at(chunk, value.offset);
        const uint64_t key = jfr_read_string(chunk, &cursor, &text);
        value = key ? constant_of(chunk, value.type->id, key) : (struct jfr_value){0};
    }
    return text.size ? arena_string(&chunk->arena, buffer_string(&text)) : "";
}
