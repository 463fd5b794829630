/*
 * A row is a structure of cells, and a column ties one of its members to a key, a heading and a way
 * to show it. Several columns may show one member, and a member needs no column. The macros name a
 * row by its structure's tag, and do not compile if the member cannot hold that type of column.
 */
#pragma once

#include "common/render/cell.h"

/* Grouped by the kind of cell, which COLUMN_KIND relies on. */
enum column_type {
    COLUMN_TEXT,      /* text */
    COLUMN_FUNCTION,  /* text; shortened on screen */
    COLUMN_PATH,      /* text; cut from the left on screen */
    COLUMN_COUNT,     /* a number; 1,234 on screen */
    COLUMN_MAGNITUDE, /* a number; an estimate, so 1.23 M on screen */
    COLUMN_ID,        /* a number; a pid, a line: never grouped */
    COLUMN_DURATION,  /* a number, in nanoseconds */
    COLUMN_SIZE,      /* a number, in bytes */
    COLUMN_ADDRESS,   /* a number; a hex string everywhere */
    COLUMN_PERCENT,   /* a real */
    COLUMN_CHANGE,    /* a real; a percentage with its sign on screen */
    COLUMN_REAL,      /* a real */
    COLUMN_BAR,       /* a real, 0 to 100; drawn */
    COLUMN_FLAG,      /* a flag */
    COLUMN_LIST,      /* a table of one column; a JSON array, elsewhere joined as in folded */
    COLUMN_TABLE,     /* a table; an array of objects, in JSON only */
    COLUMN_OBJECT,    /* a table of one row; an object, in JSON only */
};

enum cell_kind {
    CELL_TEXT,
    CELL_NUMBER,
    CELL_REAL,
    CELL_FLAG,
    CELL_TABLE
};

#define NARROWEST_TEXT 12 /* cells, under which a column of text is not cut */

/* Where a table is too wide for the screen, the least needed columns are left out first. */
enum column_need {
    NEEDED_ALWAYS,
    NEEDED_MUCH,
    NEEDED_LITTLE,
    NEEDED_LEAST
};

struct column {
    const char *key;      /* in JSON, CSV and TSV; NULL leaves it out of them */
    const char *heading;  /* in text; NULL leaves it out there */
    const char *row_type; /* the tag of the rows' structure */
    uint32_t row_size;
    uint32_t offset;
    enum column_type type;
    enum column_need need;
    uint32_t wanted_width; /* of text: less needed columns go to give it this. 0 is by its type */
};

/* clang-format off */
#define COLUMN_KIND(type) ((type) <= COLUMN_PATH ? CELL_TEXT : (type) <= COLUMN_ADDRESS ? CELL_NUMBER \
    : (type) <= COLUMN_BAR ? CELL_REAL : (type) == COLUMN_FLAG ? CELL_FLAG : CELL_TABLE)
#define MEMBER_KIND(row, member) _Generic(((struct row *)0)->member, const char *: CELL_TEXT, \
    struct number_cell: CELL_NUMBER, struct real_cell: CELL_REAL, struct flag_cell: CELL_FLAG, \
    const struct table *: CELL_TABLE, struct table *: CELL_TABLE)

#define KEYED_COLUMN(row, member, key, heading, type) \
    {(key), (heading), #row, sizeof(struct row), offsetof(struct row, member), \
     __builtin_choose_expr(MEMBER_KIND(row, member) == COLUMN_KIND(type), (type), (void)0)}
/* clang-format on */

/* The member's name is the key. */
#define COLUMN(row, member, heading, type) KEYED_COLUMN(row, member, #member, heading, type)
#define DATA_COLUMN(row, member, type) KEYED_COLUMN(row, member, #member, NULL, type)
#define SCREEN_COLUMN(row, member, heading, type) KEYED_COLUMN(row, member, NULL, heading, type)
/* For cells that several rows share. `path` leads to them, like `site.`, or is empty. */
#define PART_COLUMN(row, path, member, heading, type) \
    KEYED_COLUMN(row, path member, #member, heading, type)

/* The column's cell in a row of its table, for code that serves any table. */
struct value column_value(const struct column *column, const void *row);
/* Likewise stores a table, for a view that lists its nested tables with their columns. */
void column_set_table(const struct column *column, void *row, const struct table *table);
