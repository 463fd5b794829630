#include "common/render/column.h"

#include <assert.h>

struct value column_value(const struct column *column, const void *row)
{
    const void *cell = (const char *)row + column->offset;
    switch (COLUMN_KIND(column->type)) {
    case CELL_TEXT:
        return value_text(*(const char *const *)cell);
    case CELL_NUMBER:
        return value_number(cell_number(*(const struct number_cell *)cell));
    case CELL_REAL:
        return value_real(cell_real(*(const struct real_cell *)cell));
    case CELL_FLAG: {
        const struct flag_cell *flag = cell;
        return (struct value){.present = cell_known(*flag), .number = cell_flag(*flag)};
    }
    default: {
        const struct table *table = *(const struct table *const *)cell;
        return (struct value){.present = table != NULL, .table = table};
    }
    }
}

void column_set_table(const struct column *column, void *row, const struct table *table)
{
    assert(COLUMN_KIND(column->type) == CELL_TABLE);
    *(const struct table **)((char *)row + column->offset) = table;
}
