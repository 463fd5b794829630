/* The fields self_value and total_value, which rows have when the measure is not time. */
#pragma once

#include "common/query/measure.h"
#include "common/render/table.h"

struct value_cells {
    struct number_cell self_value;
    struct number_cell total_value;
};

static inline struct value_cells value_cells(struct cost self, struct cost total)
{
    return (struct value_cells){number_cell(self.weight), number_cell(total.weight)};
}

static inline void table_add_values(struct table *table, const struct measure *measure,
                                    struct column self, struct column total)
{
    self.type = total.type = measure->quantity->column;
    if (!measure->quantity->is_time)
        table_add_columns(table, (const struct column[]){self, total}, 2);
}

/* `member` is the row's struct value_cells. */
#define TABLE_ADD_VALUES(table, row, member, measure)                                          \
    table_add_values((table), (measure),                                                       \
                     (struct column)PART_COLUMN(row, member., self_value, NULL, COLUMN_COUNT), \
                     (struct column)PART_COLUMN(row, member., total_value, NULL, COLUMN_COUNT))

/* The part of the row's total whose stacks were stitched. It is newer than the values. */
#define TABLE_ADD_STITCHED(table, row) \
    table_add_columns((table), &(struct column)DATA_COLUMN(row, stitched_pct, COLUMN_PERCENT), 1)
