#include "common/code/source_text.h"

#include "common/base/text.h"
#include "common/format/source_hash.h"

#include <ctype.h>
#include <iconv.h>

enum byte_order {
    NOT_UTF16,
    UTF16_LITTLE,
    UTF16_BIG
};

/* Without a byte order mark, source code shows itself by its ASCII: every other byte is zero. */
static enum byte_order utf16_order(struct bytes contents)
{
    const uint8_t *data = contents.data;
    if (contents.size < 4)
        return NOT_UTF16;
    if ((data[0] == 0xff && data[1] == 0xfe) || (data[0] && !data[1] && !data[3]))
        return UTF16_LITTLE;
    if ((data[0] == 0xfe && data[1] == 0xff) || (!data[0] && data[1] && !data[2]))
        return UTF16_BIG;
    return NOT_UTF16;
}

static uint32_t utf16_unit(struct bytes contents, size_t offset, enum byte_order order)
{
    if (offset + 2 > contents.size)
        return 0;
    const uint32_t first = contents.data[offset], second = contents.data[offset + 1];
    return order == UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static void append_utf16(struct buffer *text, struct bytes contents, enum byte_order order)
{
    for (size_t offset = 0; offset + 2 <= contents.size; offset += 2) {
        uint32_t character = utf16_unit(contents, offset, order);
        const uint32_t next = utf16_unit(contents, offset + 2, order);
        if ((character & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            character = 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff));
            offset += 2;
        } else if ((character & 0xf800) == 0xd800) {
            character = REPLACEMENT_CHARACTER;
        }
        utf8_append(text, character);
    }
}

/* Gives text in an ASCII-based encoding, with LF line ends, no byte order mark and no NUL. */
static char *normalise(struct bytes contents, struct buffer *text)
{
    AUTO_BUFFER struct buffer narrowed = {0};
    const enum byte_order order = utf16_order(contents);
    if (order != NOT_UTF16) {
        append_utf16(&narrowed, contents, order);
        contents = buffer_bytes(&narrowed);
    }
    const bool has_mark = contents.size >= 3 && memcmp(contents.data, "\xef\xbb\xbf", 3) == 0;
    uint8_t *next = buffer_reserve(text, contents.size);
    for (size_t i = has_mark ? 3 : 0; i < contents.size; i++) {
        const uint8_t byte = contents.data[i];
        if (byte == '\r' && i + 1 < contents.size && contents.data[i + 1] == '\n')
            continue;
        next[text->size++] = byte == '\r' ? '\n' : byte ? byte : ' ';
    }
    return buffer_string(text);
}

static bool is_utf8(const char *text)
{
    while (*text) {
        const char *start = text;
        if (utf8_next(&text) == REPLACEMENT_CHARACTER && text == start + 1)
            return false;
    }
    return true;
}

/* Chinese text is pairs of high bytes. In Latin-1 they stand alone, or inside a word. */
static bool looks_like_gbk(const char *text)
{
    size_t chinese = 0, other = 0;
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next < 0x80)
            continue;
        const bool paired = next[1] >= 0x80;
        const bool after_letter = next > (const uint8_t *)text && isalpha(next[-1]);
        if (paired && !(after_letter && isalpha(next[2])))
            chinese++;
        else
            other++;
        next += paired;
    }
    return chinese > 2 * other;
}

/* False where the text is not in that encoding, or the C library lacks the converter. */
static bool append_converted(struct buffer *text, char *line, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t left = strlen(line);
    const size_t capacity = 3 * left;
    size_t room = capacity;
    char *next = (char *)buffer_reserve(text, capacity);
    const bool converted = iconv(converter, &line, &left, &next, &room) != (size_t)-1;
    iconv_close(converter);
    if (converted)
        text->size += capacity - room;
    return converted;
}

/* Line by line, as files that have passed through several editors mix encodings. */
static void append_as_utf8(struct buffer *text, struct bytes contents)
{
    AUTO_BUFFER struct buffer normal = {0};
    char *rest = normalise(contents, &normal);
    const bool gbk = looks_like_gbk(rest);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (is_utf8(line))
            buffer_append_string(text, line);
        else if (!append_converted(text, line, gbk ? "GB18030" : "CP1252"))
            for (const uint8_t *next = (const uint8_t *)line; *next; next++)
                utf8_append(text, gbk && *next >= 0x80 ? REPLACEMENT_CHARACTER : *next);
        if (rest)
            buffer_append_byte(text, '\n');
    }
}

struct source_text source_text_decode(struct bytes contents, struct arena *arena)
{
    AUTO_BUFFER struct buffer decoded = {0};
    append_as_utf8(&decoded, contents);
    char *rest = arena_string(arena, buffer_string(&decoded));
    size_t most = 1;
    for (const char *end = rest; (end = strchr(end, '\n')); end++)
        most++;
    struct source_text text = {.lines = ARENA_NEW(arena, const char *, most)};
    while (rest && *rest)
        text.lines[text.line_count++] = strsep(&rest, "\n");
    return text;
}

static bool has_hash(struct bytes contents, struct bytes hash)
{
    uint8_t actual[SOURCE_HASH_BYTES];
    source_hash(contents, actual);
    return bytes_equal((struct bytes){actual, sizeof(actual)}, hash);
}

bool source_text_matches(struct bytes contents, struct bytes hash)
{
    if (has_hash(contents, hash))
        return true;
    AUTO_BUFFER struct buffer decoded = {0};
    append_as_utf8(&decoded, contents);
    return has_hash(buffer_bytes(&decoded), hash);
}
