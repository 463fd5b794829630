/*
 * Rows of typed cells, which views fill and every output format reads.
 *
 *     struct lock_row { const char *lock; struct number_cell wait_ns; };
 *     static const struct column columns[] = {COLUMN(lock_row, lock, "Lock", COLUMN_TEXT), ...};
 *     struct table *table = TABLE_CREATE(arena, columns);
 *     TABLE_ADD(table, lock_row, .lock = name, .wait_ns = number_cell(wait_ns));
 *     TABLE_AT(table, lock_row, 0)->lock
 *
 * The compiler checks members and their types. That a table holds the structure that a macro names
 * is asserted when it runs.
 */
#pragma once

#include "common/base/vector.h"
#include "common/render/column.h"

/* It lives in its arena, and needs no freeing. */
struct table {
    struct arena *arena;
    const char *row_type; /* that of all its columns; NULL until it has one */
    size_t row_size;      /* the structure, and after it the cells of run-time columns */
    struct column *columns;
    size_t column_count;
    void **rows;
    size_t row_count;
    size_t row_capacity;
};

/* Copies the columns, so a view may then hide or rename its own. */
NEVER_NULL struct table *table_create(struct arena *arena, const struct column *columns,
                                      size_t count);
#define TABLE_CREATE(arena, columns) table_create((arena), (columns), ARRAY_COUNT(columns))
/* The same rows under other columns, to be shown but not added to. */
NEVER_NULL struct table *table_select(struct arena *arena, const struct table *table,
                                      const struct column *columns, size_t count);

/* Appends a row, from designated initialisers, and returns it. What they leave out is null. */
#define TABLE_ADD(table, row, ...) \
    ((struct row *)table_add((table), #row, &(struct row){__VA_ARGS__}, sizeof(struct row)))
#define TABLE_AT(table, row, index) ((struct row *)table_at((table), #row, (index)))
/* The one row of a COLUMN_OBJECT, which is added if need be. */
#define TABLE_OBJECT(table, row) ((struct row *)table_object((table), #row))
#define TABLE_HOLDS(table, row) table_holds((table), #row)

/* Shows more members. */
void table_add_columns(struct table *table, const struct column *columns, size_t count);
#define TABLE_ADD_COLUMNS(table, columns) \
    table_add_columns((table), (columns), ARRAY_COUNT(columns))
/* Removes every column of the member, from all formats. */
#define TABLE_HIDE(table, row, member) table_hide((table), #row, offsetof(struct row, member))
/* The member's first column, to rename it; NULL if it has none. */
#define TABLE_COLUMN(table, row, member) \
    table_column_at((table), #row, offsetof(struct row, member))
/* To keep keys that come from a recording apart from the others. */
bool table_has_key(const struct table *table, const char *key);

/* Columns that are only known at run time. Adding one moves the rows, and is null in all. */
struct number_column {
    size_t offset;
};
struct real_column {
    size_t offset;
};
struct number_column table_add_number_column(struct table *table, const char *key,
                                             const char *heading, enum column_type type);
struct real_column table_add_real_column(struct table *table, const char *key, const char *heading,
                                         enum column_type type);

static inline struct number_cell *row_number(void *row, struct number_column column)
{
    return (struct number_cell *)((char *)row + column.offset);
}

static inline struct real_cell *row_real(void *row, struct real_column column)
{
    return (struct real_cell *)((char *)row + column.offset);
}

/* For the output formats. */
static inline struct value table_value(const struct table *table, size_t row, size_t column)
{
    return column_value(&table->columns[column], table->rows[row]);
}

/* What the macros call. */
NEVER_NULL void *table_add(struct table *table, const char *row_type, const void *row, size_t size);
NEVER_NULL void *table_at(const struct table *table, const char *row_type, size_t index);
NEVER_NULL void *table_object(struct table *table, const char *row_type);
bool table_holds(const struct table *table, const char *row_type);
void table_hide(struct table *table, const char *row_type, size_t offset);
struct column *table_column_at(const struct table *table, const char *row_type, size_t offset);

/* A COLUMN_LIST is a table of one column, whose rows are one of these. */
struct text_item {
    const char *text;
};
struct number_item {
    struct number_cell number;
};
struct real_item {
    struct real_cell real;
};
struct table_item {
    const struct table *table;
};

#define LIST_CREATE(arena, row, member, type) \
    table_create((arena), &(struct column)KEYED_COLUMN(row, member, "item", "", type), 1)
NEVER_NULL struct table *table_of_strings(struct arena *arena, const char *const *strings,
                                          size_t count);
