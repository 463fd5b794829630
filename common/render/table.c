#include "common/render/table.h"

#include "common/base/text.h"

#include <assert.h>

static void *widened(struct arena *arena, const void *items, size_t count, size_t new_count,
                     size_t item_size)
{
    void *wider = arena_allocate(arena, new_count, item_size);
    return count ? memcpy(wider, items, count * item_size) : wider;
}

bool table_holds(const struct table *table, const char *row_type)
{
    return table->row_type == row_type ||
           (table->row_type && string_equal(table->row_type, row_type));
}

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
    if (count && !table->row_type) {
        table->row_type = columns->row_type;
        table->row_size = columns->row_size;
    }
    table->columns = widened(table->arena, table->columns, table->column_count,
                             table->column_count + count, sizeof(*columns));
    for (size_t i = 0; i < count; i++) {
        assert(table_holds(table, columns[i].row_type));
        table->columns[table->column_count++] = columns[i];
    }
}

struct table *table_create(struct arena *arena, const struct column *columns, size_t count)
{
    struct table *table = ARENA_NEW(arena, struct table, 1);
    table->arena = arena;
    table_add_columns(table, columns, count);
    return table;
}

struct table *table_select(struct arena *arena, const struct table *table,
                           const struct column *columns, size_t count)
{
    struct table *selection = table_create(arena, columns, count);
    assert(!count || table_holds(table, selection->row_type));
    selection->rows = table->rows;
    selection->row_count = selection->row_capacity = table->row_count;
    return selection;
}

struct table *table_of_strings(struct arena *arena, const char *const *strings, size_t count)
{
    struct table *list = LIST_CREATE(arena, text_item, text, COLUMN_TEXT);
    struct text_item *items = ARENA_NEW(arena, struct text_item, count);
    list->rows = ARENA_NEW(arena, void *, count);
    list->row_count = list->row_capacity = count;
    for (size_t i = 0; i < count; i++) {
        items[i].text = strings[i];
        list->rows[i] = &items[i];
    }
    return list;
}

void *table_add(struct table *table, const char *row_type, const void *row, size_t size)
{
    assert(table_holds(table, row_type));
    if (table->row_count == table->row_capacity) {
        table->row_capacity = MAX(table->row_capacity * 2, 4);
        table->rows = widened(table->arena, table->rows, table->row_count, table->row_capacity,
                              sizeof(*table->rows));
    }
    return table->rows[table->row_count++] = widened(table->arena, row, size, table->row_size, 1);
}

void *table_at(const struct table *table, const char *row_type, size_t index)
{
    assert(table_holds(table, row_type) && index < table->row_count);
    return table->rows[index];
}

void *table_object(struct table *table, const char *row_type)
{
    return table->row_count ? table_at(table, row_type, 0) : table_add(table, row_type, NULL, 0);
}

void table_hide(struct table *table, const char *row_type, size_t offset)
{
    assert(table_holds(table, row_type));
    size_t kept = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].offset != offset)
            table->columns[kept++] = table->columns[i];
    table->column_count = kept;
}

struct column *table_column_at(const struct table *table, const char *row_type, size_t offset)
{
    assert(table_holds(table, row_type));
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].offset == offset)
            return &table->columns[i];
    return NULL;
}

bool table_has_key(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].key && string_equal(table->columns[i].key, key))
            return true;
    return false;
}

/* Returns the new cell's offset. */
static size_t add_cell(struct table *table, struct column column)
{
    column.row_type = table->row_type;
    column.offset = (uint32_t)table->row_size;
    table_add_columns(table, &column, 1);
    table->row_size += sizeof(uint64_t);
    for (size_t row = 0; row < table->row_count; row++)
        table->rows[row] =
            widened(table->arena, table->rows[row], column.offset, table->row_size, 1);
    return column.offset;
}

struct number_column table_add_number_column(struct table *table, const char *key,
                                             const char *heading, enum column_type type)
{
    assert(table->row_type && COLUMN_KIND(type) == CELL_NUMBER);
    return (struct number_column){add_cell(table, (struct column){key, heading, .type = type})};
}

struct real_column table_add_real_column(struct table *table, const char *key, const char *heading,
                                         enum column_type type)
{
    assert(table->row_type && COLUMN_KIND(type) == CELL_REAL);
    return (struct real_column){add_cell(table, (struct column){key, heading, .type = type})};
}
