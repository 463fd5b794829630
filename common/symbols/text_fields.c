#include "common/symbols/text_fields.h"

static void skip(struct bytes *text, size_t size)
{
    *text = (struct bytes){text->data + size, text->size - size};
}

bool next_line(struct bytes *text, struct bytes *line)
{
    const uint8_t *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
    if (!end)
        return false;
    *line = (struct bytes){text->data, (size_t)(end - text->data)};
    skip(text, line->size + 1);
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    return true;
}

static size_t span(struct bytes text, bool of_blanks)
{
    size_t size = 0;
    while (size < text.size && (text.data[size] == ' ' || text.data[size] == '\t') == of_blanks)
        size++;
    return size;
}

struct bytes next_field(struct bytes *line)
{
    skip(line, span(*line, true));
    const struct bytes field = {line->data, span(*line, false)};
    skip(line, field.size);
    skip(line, span(*line, true));
    return field;
}

bool field_as_hex(struct bytes field, uint64_t *number)
{
    if (field.size > 2 && field.data[0] == '0' && (field.data[1] | 0x20) == 'x')
        skip(&field, 2);
    *number = 0;
    for (size_t i = 0; i < field.size; i++) {
        const uint32_t digit = field.data[i] - (uint32_t)'0';
        const uint32_t letter = (field.data[i] | 0x20U) - 'a';
        if ((digit > 9 && letter > 5) || *number >> 60)
            return false;
        *number = *number << 4 | (digit <= 9 ? digit : letter + 10);
    }
    return field.size;
}
