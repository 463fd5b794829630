#include "record/python/cpython/lines.h"

#include "common/base/cursor.h"

#define INSTRUCTION_BYTES 2

/* Up to 3.9: after so many bytes of code, the line changes by so much. */
static uint32_t line_by_changes(struct cursor table, bool is_all, uint32_t line, uint32_t position)
{
    for (uint64_t start = 0; table.left >= 2;) {
        start += cursor_u8(&table);
        if (start > (uint64_t)position * INSTRUCTION_BYTES)
            return line;
        line += (uint32_t)(int8_t)cursor_u8(&table);
    }
    return is_all ? line : 0;
}

/* In 3.10: the next so many bytes have a line that differs by so much. */
static uint32_t line_by_spans(struct cursor table, uint32_t line, uint32_t position)
{
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_u8(&table);
        const int8_t change = (int8_t)cursor_u8(&table);
        line += change == INT8_MIN ? 0 : (uint32_t)change;
        if (end > (uint64_t)position * INSTRUCTION_BYTES)
            return line;
    }
    return 0;
}

/* Six bits a byte, lowest first, and the lowest of all is the sign. */
static uint32_t read_change(struct cursor *table)
{
    uint32_t number = 0;
    for (uint32_t shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        number |= (byte & 0x3f) << shift;
    }
    return number & 1 ? 0 - (number >> 1) : number >> 1;
}

/* From 3.11: only an entry's first byte has the top bit. It has its form, and its length less 1. */
static uint32_t line_by_entries(struct cursor table, uint32_t line, uint32_t position)
{
    enum {
        FORM_SAME_LINE = 10, /* and the next two are one and two lines on */
        FORM_NO_COLUMNS = 13,
        FORM_LONG = 14
    };
    for (uint64_t end = 0; table.left;) {
        const uint32_t byte = cursor_u8(&table), form = byte >> 3 & 0xf;
        if (!(byte & 0x80))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_change(&table);
        else if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        end += (byte & 7) + 1;
        if (end > position)
            return table.failed ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(uint32_t minor, struct bytes table, bool is_all, uint32_t first_line,
                        uint32_t position)
{
    const struct cursor cursor = cursor_over(table);
    const uint32_t line = minor < 10    ? line_by_changes(cursor, is_all, first_line, position)
                          : minor == 10 ? line_by_spans(cursor, first_line, position)
                                        : line_by_entries(cursor, first_line, position);
    return line <= INT32_MAX ? line : 0;
}
