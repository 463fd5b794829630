#include "common/base/text.h"

struct character_range {
    uint32_t first, last;
};

static const struct character_range zero_width[] = {
    {0x0300, 0x036f}, {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x200d},
    {0x20d0, 0x20ff}, {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}, {0xfeff, 0xfeff},
};

static const struct character_range double_width[] = {
    {0x1100, 0x115f},   {0x2e80, 0x303e},   {0x3041, 0xa4cf},   {0xac00, 0xd7a3},
    {0xf900, 0xfaff},   {0xfe30, 0xfe6f},   {0xff00, 0xff60},   {0xffe0, 0xffe6},
    {0x1f300, 0x1f64f}, {0x1f680, 0x1f6ff}, {0x1f900, 0x1faff}, {0x20000, 0x3fffd},
};

static const struct character_range controls[] = {
    {0x00, 0x1f},
    {0x7f, 0x9f},
    {0x2028, 0x202e},
    {0x2066, 0x2069},
};

static bool in_ranges(const struct character_range *ranges, size_t count, uint32_t character)
{
    for (size_t i = 0; i < count && ranges[i].first <= character; i++)
        if (character <= ranges[i].last)
            return true;
    return false;
}

bool string_ends_with(const char *text, const char *suffix)
{
    const size_t size = strlen(text);
    const size_t suffix_size = strlen(suffix);
    return size >= suffix_size && string_equal(text + size - suffix_size, suffix);
}

uint32_t utf8_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return REPLACEMENT_CHARACTER;

    const uint32_t following = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> following);
    for (uint32_t i = 1; i <= following; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least[following] || character > 0x10ffff || surrogate)
        return REPLACEMENT_CHARACTER;
    *text += following;
    return character;
}

void utf8_append(struct buffer *buffer, uint32_t character)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    uint32_t following = 0U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_append_byte(buffer, (uint8_t)(lead[following] | character >> (6 * following)));
    while (following--)
        buffer_append_byte(buffer, (uint8_t)(0x80 | (character >> (6 * following) & 0x3f)));
}

bool character_is_control(uint32_t character)
{
    return in_ranges(controls, ARRAY_COUNT(controls), character);
}

uint32_t character_width(uint32_t character)
{
    if (in_ranges(zero_width, ARRAY_COUNT(zero_width), character))
        return 0;
    return in_ranges(double_width, ARRAY_COUNT(double_width), character) ? 2 : 1;
}

/* Nearly all text is visible ASCII, which needs no decoding: one byte, one column. */
static size_t plain_length_of(struct bytes text)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t length = 0;
    for (; text.size - length >= sizeof(ones); length += sizeof(ones)) {
        uint64_t word = 0;
        memcpy(&word, text.data + length, sizeof(word));
        if (((word - ' ' * ones) | (word + ones) | word) & 0x80 * ones) /* under ' ', or over '~' */
            break;
    }
    while (length < text.size && text.data[length] >= ' ' && text.data[length] <= '~')
        length++;
    return length;
}

static size_t plain_length(const char *text)
{
    return plain_length_of((struct bytes){(const uint8_t *)text, strlen(text)});
}

bool text_is_plain(struct bytes text)
{
    return plain_length_of(text) == text.size;
}

void text_append_printable(struct buffer *buffer, const char *text)
{
    const size_t plain = plain_length(text);
    buffer_append(buffer, text, plain);
    for (text += plain; *text;) {
        const uint32_t character = utf8_next(&text);
        if (!character_is_control(character))
            utf8_append(buffer, character);
        else if (character == '\n' || character == '\t')
            buffer_append_string(buffer, character == '\n' ? "\\n" : "\\t");
        else
            buffer_printf(buffer, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
}

size_t text_width(const char *printable)
{
    size_t width = plain_length(printable);
    for (printable += width; *printable;)
        width += character_width(utf8_next(&printable));
    return width;
}

void text_append_start(struct buffer *buffer, const char *printable, size_t width)
{
    if (text_width(printable) <= width) {
        buffer_append_string(buffer, printable);
        return;
    }
    for (size_t used = 1;;) {
        const uint32_t character = utf8_next(&printable);
        used += character_width(character);
        if (used > width)
            break;
        utf8_append(buffer, character);
    }
    buffer_append_repeated(buffer, "…", width > 0);
}

void text_append_end(struct buffer *buffer, const char *printable, size_t width)
{
    size_t left = text_width(printable);
    if (left > width) {
        buffer_append_repeated(buffer, "…", width > 0);
        while (*printable && left + 1 > width)
            left -= character_width(utf8_next(&printable));
    }
    buffer_append_string(buffer, printable);
}
