/* The lines of a file of folded stacks: "root;...;leaf COUNT". */
#pragma once

#include "common/base/cursor.h"

#define FOLDED_DECIMALS_LIMIT 9

enum folded_fault {
    FOLDED_SOUND,
    FOLDED_NO_COUNT,
    FOLDED_BAD_COUNT, /* negative, too large, or with a comma or an exponent */
};

struct folded_line {
    uint64_t number; /* in the file, from 1 */
    bool is_ended;   /* by a line break */
    enum folded_fault fault;
    struct bytes stack;
    struct bytes count_text;
    uint64_t digits;   /* the count without its decimal point */
    uint32_t decimals; /* how many of them follow the point, trailing zeros left out */
};

struct folded_reader {
    struct cursor cursor;
    struct folded_line line;
};

struct folded_reader folded_reader_over(struct bytes file);
/* Leaves the next line in the reader, passing over blank ones and comments. False at the end. */
bool folded_reader_next(struct folded_reader *reader);

/* Splits a line into its stack and count, as the reader does. */
void folded_line_parse(struct folded_line *line, struct bytes text);
/* Without blanks at either end. */
struct bytes folded_trim(struct bytes text);
