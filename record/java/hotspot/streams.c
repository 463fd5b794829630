#include "record/java/hotspot/streams.h"

#define LOW_BYTE_LIMIT 192 /* a lower byte ends its number */
#define BITS_PER_BYTE 6
#define FIRST_JDK_WITHOUT_ZERO_BYTES 20

/* A step is one byte, with 5 bits for the index and 3 for the line; or this, and two numbers. */
#define LONG_STEP 0xff

uint32_t packed_number(struct cursor *cursor, uint32_t jdk)
{
    const uint32_t excluded = jdk >= FIRST_JDK_WITHOUT_ZERO_BYTES;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < PACKED_NUMBER_LIMIT_BYTES; i++) {
        const uint32_t byte = cursor_u8(cursor);
        if (byte < excluded)
            cursor_fail(cursor);
        sum += (byte - excluded) << BITS_PER_BYTE * i;
        if (byte < LOW_BYTE_LIMIT)
            break;
    }
    return cursor->failed ? 0 : sum;
}

static uint32_t packed_difference(struct cursor *cursor, uint32_t jdk)
{
    const uint32_t number = packed_number(cursor, jdk);
    return number >> 1 ^ (0 - (number & 1));
}

void line_table_decode(struct bytes bytes, uint32_t jdk, line_table *table)
{
    struct cursor cursor = cursor_over(bytes);
    struct line_start start = {0};
    table->count = 0;
    for (uint8_t step; (step = cursor_u8(&cursor));) {
        start.bytecode_index += step == LONG_STEP ? packed_difference(&cursor, jdk) : step >> 3;
        start.line += step == LONG_STEP ? packed_difference(&cursor, jdk) : step & 7U;
        vector_push(table, start);
    }
    if (cursor.failed)
        table->count = 0;
}

uint32_t line_of_bytecode(const struct line_start *starts, size_t count, uint32_t bytecode_index)
{
    struct line_start best = {0};
    for (size_t i = 0; i < count; i++) {
        if (starts[i].bytecode_index == bytecode_index)
            return starts[i].line;
        if (starts[i].bytecode_index < bytecode_index &&
            starts[i].bytecode_index >= best.bytecode_index)
            best = starts[i];
    }
    return best.line;
}
