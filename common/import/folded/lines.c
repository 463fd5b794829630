#include "common/import/folded/lines.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MARK_BYTES (sizeof(BYTE_ORDER_MARK) - 1)

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

struct bytes folded_trim(struct bytes text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_blank(*text.data))
        text = (struct bytes){text.data + 1, text.size - 1};
    return text;
}

static bool looks_numeric(struct bytes text)
{
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || !strchr("0123456789+-.,'eE", text.data[i]))
            return false;
        has_digit |= isdigit(text.data[i]) != 0;
    }
    return has_digit;
}

static enum folded_fault parse_count(struct folded_line *line, struct bytes text)
{
    if (!looks_numeric(text))
        return FOLDED_NO_COUNT;
    const uint8_t *point = memchr(text.data, '.', text.size);
    if (point) {
        text.size = MIN(text.size, (size_t)(point - text.data) + 1 + FOLDED_DECIMALS_LIMIT);
        while (text.data[text.size - 1] == '0')
            text.size--;
    }
    for (const uint8_t *at = text.data; at < text.data + text.size; at++) {
        if (at == point)
            continue;
        if (!isdigit(*at) || __builtin_mul_overflow(line->digits, 10, &line->digits) ||
            __builtin_add_overflow(line->digits, *at - '0', &line->digits))
            return FOLDED_BAD_COUNT;
        line->decimals += point && at > point;
    }
    /* An exponent may lie beyond the decimals that were read. */
    for (size_t i = text.size; i < line->count_text.size; i++)
        if (!isdigit(text.data[i]))
            return FOLDED_BAD_COUNT;
    return FOLDED_SOUND;
}

void folded_line_parse(struct folded_line *line, struct bytes text)
{
    size_t start = text.size;
    while (start && !is_blank(text.data[start - 1]))
        start--;
    line->stack = folded_trim((struct bytes){text.data, start});
    line->count_text = (struct bytes){text.data + start, text.size - start};
    line->digits = line->decimals = 0;
    /* A count alone has a blank before it, which a line with a stack that is a number lacks. */
    line->fault = start ? parse_count(line, line->count_text) : FOLDED_NO_COUNT;
}

struct folded_reader folded_reader_over(struct bytes file)
{
    return (struct folded_reader){.cursor = cursor_over(file)};
}

/* A line ends with LF, CR LF or CR. Files that were joined may each have brought their mark. */
static struct bytes take_line(struct folded_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    if (cursor->left >= MARK_BYTES && memcmp(cursor->next, BYTE_ORDER_MARK, MARK_BYTES) == 0)
        cursor_bytes(cursor, MARK_BYTES);
    size_t size = 0;
    while (size < cursor->left && cursor->next[size] != '\n' && cursor->next[size] != '\r')
        size++;
    struct bytes text = cursor_bytes(cursor, size);
    reader->line.number++;
    reader->line.is_ended = cursor->left;
    if (cursor->left && cursor_u8(cursor) == '\r' && cursor->left && *cursor->next == '\n')
        cursor_bytes(cursor, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* A name may start with #, as Ruby's "#<Class:0x1>#call" does, so a comment has a blank or no
 * count. */
static bool is_comment(const struct folded_line *line, struct bytes text)
{
    text = folded_trim(text);
    return *text.data == '#' && (line->fault == FOLDED_NO_COUNT || is_blank(text.data[1]));
}

bool folded_reader_next(struct folded_reader *reader)
{
    while (reader->cursor.left) {
        const struct bytes text = take_line(reader);
        if (!text.size)
            continue;
        folded_line_parse(&reader->line, text);
        if (!is_comment(&reader->line, text))
            return true;
    }
    return false;
}
