/* Rows of typed values, which views fill and every output format reads. */
#pragma once

#include "common/base/arena.h"
#include "common/base/vector.h"

#include <math.h>

enum column_type {
    COLUMN_TEXT,      /* value_text */
    COLUMN_FUNCTION,  /* value_text; shortened on screen */
    COLUMN_PATH,      /* value_text; cut from the left on screen */
    COLUMN_COUNT,     /* value_number; 1,234 on screen */
    COLUMN_MAGNITUDE, /* value_number; an estimate, so 1.23 M on screen */
    COLUMN_ID,        /* value_number; a pid, a line: never grouped */
    COLUMN_DURATION,  /* value_number, in nanoseconds */
    COLUMN_SIZE,      /* value_number, in bytes */
    COLUMN_ADDRESS,   /* value_number; a hex string everywhere */
    COLUMN_PERCENT,   /* value_real */
    COLUMN_CHANGE,    /* value_real; a percentage with its sign on screen */
    COLUMN_REAL,      /* value_real */
    COLUMN_BAR,       /* value_real, 0 to 100; drawn */
    COLUMN_FLAG,      /* value_flag */
    COLUMN_LIST,      /* value_table of one column; a JSON array, elsewhere joined as in folded */
    COLUMN_TABLE,     /* value_table; an array of objects, in JSON only */
    COLUMN_OBJECT,    /* value_table of one row; an object, in JSON only */
};

struct column {
    const char *key;     /* in JSON, CSV and TSV; NULL leaves it out of them */
    const char *heading; /* in text; NULL leaves it out there */
    enum column_type type;
};

/* A zeroed value is null: not measured. */
struct value {
    bool present;
    union {
        uint64_t number;
        double real;
        const char *text; /* any bytes; must outlive the table */
        const struct table *table;
    };
};

/* NOT_MEASURED, NAN and NULL give null. */
static inline struct value value_number(uint64_t number)
{
    return (struct value){.present = number != NOT_MEASURED, .number = number};
}

/* For lines and the like, where 0 stands for unknown. */
static inline struct value value_nonzero(uint64_t number)
{
    return value_number(number ? number : NOT_MEASURED);
}

static inline struct value value_real(double real)
{
    return (struct value){.present = isfinite(real), .real = real};
}

static inline struct value value_text(const char *text)
{
    return (struct value){.present = text != NULL, .text = text};
}

static inline struct value value_flag(bool flag)
{
    return value_number(flag);
}

static inline struct value value_table(const struct table *table)
{
    return (struct value){.present = table != NULL, .table = table};
}

#define VALUE_NULL ((struct value){0})

/* It lives in its arena, and needs no freeing. */
struct table {
    struct arena *arena;
    struct column *columns;
    size_t column_count;
    struct value **rows;
    size_t row_count;
    size_t row_capacity;
};

/* Copies the columns, so a view may then hide or rename its own. */
NEVER_NULL struct table *table_create(struct arena *arena, const struct column *columns,
                                      size_t count);
#define TABLE_CREATE(arena, columns) table_create((arena), (columns), ARRAY_COUNT(columns))
/* For COLUMN_LIST: one column of this type. */
NEVER_NULL struct table *table_create_list(struct arena *arena, enum column_type type);
/* Such a list of texts. */
struct table *table_of_strings(struct arena *arena, const char *const *strings, size_t count);
/* Appends a column, null in the rows so far, and returns its index. */
size_t table_add_column(struct table *table, struct column column);

/* Appends a row with the first `count` values, and the rest null. Returns its cells. */
struct value *table_add_row(struct table *table, const struct value *values, size_t count);
#define TABLE_ROW(table, ...)                                  \
    ({                                                         \
        const struct value values_[] = {__VA_ARGS__};          \
        table_add_row((table), values_, ARRAY_COUNT(values_)); \
    })

/* The cell under the column with this key; null if there is no such column. */
struct value table_get(const struct table *table, size_t row, const char *key);
/* The column with this key, or NULL. */
struct column *table_column(const struct table *table, const char *key);
/* For a table of one row, such as an object: sets the cell, adding row and column if need be. */
void table_set(struct table *table, const char *key, enum column_type type, struct value value);
