/* Reads what tests/python/lines.py prints. Prints how many lines agree, and each that does not. */
#include "common/base/buffer.h"
#include "record/python/cpython/lines.h"

#include <stdio.h>
#include <stdlib.h>

/* 0 at the end. */
static uint32_t next_number(void)
{
    char digits[16];
    return scanf("%15s", digits) == 1 ? (uint32_t)strtoul(digits, NULL, 10) : 0;
}

int main(void)
{
    size_t agreed_count = 0;
    for (uint32_t minor; (minor = next_number());) {
        const uint32_t first_line = next_number();
        AUTO_BUFFER struct buffer table = {0};
        for (uint32_t left = next_number(); left; left--)
            buffer_append_byte(&table, (uint8_t)next_number());
        for (uint32_t left = next_number(); left; left--) {
            const uint32_t position = next_number(), line = next_number();
            const uint32_t found = python_line_at(minor, (struct bytes){table.data, table.size},
                                                  true, first_line, position);
            if (found != line)
                printf("instruction %u of line %u: %u, not %u\n", position, first_line, found,
                       line);
            agreed_count += found == line;
        }
    }
    printf("%zu\n", agreed_count);
    return 0;
}
