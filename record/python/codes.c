#include "record/python/codes.h"

#include "common/base/cursor.h"
#include "common/base/text.h"
#include "record/python/cpython/lines.h"

#define LIMIT_BYTES (128 * MIB)
#define UNKNOWN_NAME "[unknown Python function]"

struct known_code {
    const char *name, *file; /* the file may be NULL */
    struct bytes lines;
    uint32_t first_line, minor;
    bool has_all_lines;
};

struct named_position {
    struct symbol_level level;
    struct frame_symbol symbol;
    uint32_t id, segment;
};

void python_codes_deinit(struct python_codes *codes)
{
    arena_deinit(&codes->arena);
    interner_deinit(&codes->strings);
    vector_deinit(&codes->codes);
    vector_deinit(&codes->positions);
    id_map_deinit(&codes->codes_by_key);
    id_map_deinit(&codes->positions_by_word);
    *codes = (struct python_codes){0};
}

bool python_codes_are_full(const struct python_codes *codes)
{
    return codes->bytes >= LIMIT_BYTES;
}

bool python_codes_have(const struct python_codes *codes, uint64_t key)
{
    return id_map_get(&codes->codes_by_key, key);
}

/* A path's bytes that were not UTF-8 stand in it as low surrogates. NULL for no text. */
static const char *decode_string(struct python_codes *codes, const uint8_t *bytes, size_t size,
                                 size_t width)
{
    if (!size || size > PYTHON_STRING_LIMIT || (width != 1 && width != 2 && width != 4))
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    for (struct cursor cursor = cursor_over((struct bytes){bytes, size}); cursor.left;) {
        const uint32_t character = (uint32_t)cursor_fixed(&cursor, width);
        if (!character || character > 0x10ffff)
            return NULL;
        if (character >= 0xdc80 && character <= 0xdcff)
            buffer_append_byte(&text, (uint8_t)character);
        else
            utf8_append(&text, character);
    }
    codes->bytes += text.size;
    return interner_string(&codes->strings, buffer_string(&text));
}

void python_codes_add(struct python_codes *codes, const struct python_code_copy *copy, size_t size)
{
    const size_t fixed_bytes = offsetof(struct python_code_copy, lines);
    if (size < fixed_bytes || copy->lines_bytes > size - fixed_bytes ||
        python_codes_are_full(codes) || python_codes_have(codes, copy->code.key))
        return;
    const struct known_code code = {
        .name = decode_string(codes, copy->name, copy->name_bytes, copy->name_width),
        .file = decode_string(codes, copy->file, copy->file_bytes, copy->file_width),
        .lines = {arena_copy(&codes->arena, copy->lines, copy->lines_bytes), copy->lines_bytes},
        .first_line = copy->code.first_line,
        .minor = copy->code.minor,
        .has_all_lines = copy->has_all_lines,
    };
    if (!code.name)
        return;
    codes->bytes += sizeof(code) + code.lines.size;
    vector_push(&codes->codes, code);
    id_map_set(&codes->codes_by_key, copy->code.key, (uint32_t)codes->codes.count);
}

/* From 3.13 on, a frame under a constructor checks its result. Its name is also its file's. */
static bool is_interpreters_own(const struct known_code *code)
{
    return code->name == code->file && string_equal(code->name, "__init__");
}

static struct named_position *name_position(struct python_codes *codes,
                                            const struct known_code *code, uint32_t position)
{
    struct named_position *named = ARENA_NEW(&codes->arena, struct named_position, 1);
    codes->bytes += 2 * sizeof(*named);
    const uint32_t line = position == PYTHON_NO_POSITION
                              ? 0
                              : python_line_at(code->minor, code->lines, code->has_all_lines,
                                               code->first_line, position);
    named->level = (struct symbol_level){code->name, code->file, line, code->first_line};
    named->symbol = (struct frame_symbol){LANGUAGE_PYTHON, {&named->level, 1}};
    return named;
}

bool python_codes_frame(struct python_codes *codes, uint64_t word, uint32_t segment,
                        struct captured_frame *frame)
{
    static const struct symbol_level unknown_level = {UNKNOWN_NAME};
    static const struct frame_symbol unknown = {LANGUAGE_PYTHON, {&unknown_level, 1}};
    uint32_t number = id_map_get(&codes->positions_by_word, word);
    if (!number) {
        const uint32_t code_number =
            id_map_get(&codes->codes_by_key, python_word_value(word) >> PYTHON_POSITION_BITS);
        frame->symbol = &unknown;
        if (!code_number)
            return true;
        const struct known_code *code = &codes->codes.items[code_number - 1];
        if (is_interpreters_own(code))
            return false;
        vector_push(&codes->positions, name_position(codes, code, word & PYTHON_NO_POSITION));
        number = (uint32_t)codes->positions.count;
        id_map_set(&codes->positions_by_word, word, number);
    }
    struct named_position *named = codes->positions.items[number - 1];
    if (named->segment != segment)
        named->id = 0;
    named->segment = segment;
    frame->symbol = &named->symbol;
    frame->known_id = &named->id;
    return true;
}
