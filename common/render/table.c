#include "common/render/table.h"

#include "common/base/text.h"

struct table *table_create(struct arena *arena, const struct column *columns, size_t count)
{
    struct table *table = ARENA_NEW(arena, struct table, 1);
    table->arena = arena;
    table->columns = arena_copy(arena, columns, count * sizeof(*columns));
    table->column_count = count;
    return table;
}

struct table *table_create_list(struct arena *arena, enum column_type type)
{
    return table_create(arena, &(struct column){"item", "", type}, 1);
}

struct table *table_of_strings(struct arena *arena, const char *const *strings, size_t count)
{
    struct table *list = table_create_list(arena, COLUMN_TEXT);
    struct value *values = ARENA_NEW(arena, struct value, count);
    list->rows = ARENA_NEW(arena, struct value *, count);
    list->row_count = list->row_capacity = count;
    for (size_t i = 0; i < count; i++) {
        values[i] = value_text(strings[i]);
        list->rows[i] = &values[i];
    }
    return list;
}

static void *widened(struct arena *arena, const void *items, size_t count, size_t new_count,
                     size_t item_size)
{
    void *wider = arena_allocate(arena, new_count, item_size);
    return count ? memcpy(wider, items, count * item_size) : wider;
}

size_t table_add_column(struct table *table, struct column column)
{
    const size_t index = table->column_count++;
    table->columns = widened(table->arena, table->columns, index, index + 1, sizeof(column));
    table->columns[index] = column;
    for (size_t row = 0; row < table->row_count; row++)
        table->rows[row] =
            widened(table->arena, table->rows[row], index, index + 1, sizeof(struct value));
    return index;
}

struct value *table_add_row(struct table *table, const struct value *values, size_t count)
{
    if (table->row_count == table->row_capacity) {
        table->row_capacity = MAX(table->row_capacity * 2, 4);
        table->rows = widened(table->arena, table->rows, table->row_count, table->row_capacity,
                              sizeof(*table->rows));
    }
    struct value *cells = widened(table->arena, values, MIN(count, table->column_count),
                                  table->column_count, sizeof(*values));
    table->rows[table->row_count++] = cells;
    return cells;
}

struct column *table_column(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].key && string_equal(table->columns[i].key, key))
            return &table->columns[i];
    return NULL;
}

struct value table_get(const struct table *table, size_t row, const char *key)
{
    const struct column *column = table_column(table, key);
    return column && row < table->row_count ? table->rows[row][column - table->columns]
                                            : VALUE_NULL;
}

void table_set(struct table *table, const char *key, enum column_type type, struct value value)
{
    if (!table->row_count)
        table_add_row(table, NULL, 0);
    const struct column *column = table_column(table, key);
    const size_t index = column ? (size_t)(column - table->columns)
                                : table_add_column(table, (struct column){key, NULL, type});
    table->rows[0][index] = value;
}
