/*
 * The types that a row's members have. Each takes 8 bytes, and is null (not measured) when zeroed,
 * so a member that an initialiser leaves out never reads as 0. Text is a plain `const char *`, of
 * any bytes, that outlives the table; a nested table is a plain `const struct table *`.
 */
#pragma once

#include "common/base/arena.h"

#include <math.h>
#include <string.h>

struct table;

/* `stored` is for the functions below alone. */
struct number_cell {
    uint64_t stored; /* the number plus one, which makes NOT_MEASURED zero */
};

struct real_cell {
    uint64_t stored; /* the inverted bits, which makes a NAN zero */
};

struct flag_cell {
    uint64_t stored;
};

#define cell_known(cell) ((cell).stored != 0)

/* NOT_MEASURED gives null. */
static inline struct number_cell number_cell(uint64_t number)
{
    return (struct number_cell){number + 1};
}

/* For lines and the like, where 0 stands for unknown. */
static inline struct number_cell nonzero_cell(uint64_t number)
{
    return number_cell(number ? number : NOT_MEASURED);
}

/* NOT_MEASURED if null. */
static inline uint64_t cell_number(struct number_cell cell)
{
    return cell.stored - 1;
}

/* What is not finite gives null. */
static inline struct real_cell real_cell(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof(bits));
    return (struct real_cell){isfinite(real) ? ~bits : 0};
}

/* NAN if null. */
static inline double cell_real(struct real_cell cell)
{
    const uint64_t bits = ~cell.stored;
    double real;
    memcpy(&real, &bits, sizeof(real));
    return real;
}

static inline struct flag_cell flag_cell(bool flag)
{
    return (struct flag_cell){flag ? 2 : 1};
}

/* False if null. */
static inline bool cell_flag(struct flag_cell cell)
{
    return cell.stored == 2;
}

/* Any cell, as the output formats take it. Its column's type says which member is set. */
struct value {
    bool present;
    union {
        uint64_t number; /* flags too */
        double real;
        const char *text;
        const struct table *table;
    };
};

static inline struct value value_number(uint64_t number)
{
    return (struct value){.present = number != NOT_MEASURED, .number = number};
}

static inline struct value value_real(double real)
{
    return (struct value){.present = isfinite(real), .real = real};
}

static inline struct value value_text(const char *text)
{
    return (struct value){.present = text != NULL, .text = text};
}
