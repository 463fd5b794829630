/* The rows of a listing's tables, and what stands beside them. */
#pragma once

#include "common/query/value_cells.h"
#include "common/render/table.h"

struct code_cost_cells {
    struct number_cell self_samples;
    struct real_cell self_pct;
    struct number_cell total_samples;
    struct real_cell total_pct;
    struct number_cell self_ns;
    struct real_cell function_pct;
    struct number_cell wait_ns;
    struct number_cell executed;
    struct number_cell mispredicted;
    struct value_cells values;
};

/* clang-format off */
#define CODE_COST_COLUMNS(row, path) \
    PART_COLUMN(row, path, self_samples, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, path, self_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, total_samples, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, path, total_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, self_ns, NULL, COLUMN_DURATION), \
    PART_COLUMN(row, path, function_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, wait_ns, NULL, COLUMN_DURATION), \
    PART_COLUMN(row, path, executed, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, path, mispredicted, NULL, COLUMN_COUNT)
/* clang-format on */

struct source_line_row {
    const char *file;
    struct number_cell line;
    const char *text;
    const char *function;
    struct flag_cell inlined;
    struct code_cost_cells cost;
};

struct instruction_row {
    struct number_cell address;
    const char *text;
    const char *file;
    struct number_cell line;
    struct number_cell block;
    const char *class;
    const char *source;
    const char *inlined_from;
    const char *call_file;
    struct number_cell call_line;
    const char *data, *object, *sharing;
    struct number_cell data_samples;
    struct real_cell stride_bytes;
    struct code_cost_cells cost;
};

struct block_row {
    struct number_cell block;
    struct number_cell start;
    struct number_cell end;
    const struct table *successors;
    const char *exit;
    const char *lines;
    struct number_cell loop_depth;
    struct number_cell instructions;
    struct number_cell scalar;
    struct number_cell vector;
    struct number_cell atomic;
    struct number_cell scalar_float;
    struct number_cell vector_float;
    struct code_cost_cells cost;
};

struct listing_facts {
    const char *function;
    const char *module;
    const char *file;
    struct number_cell line;
    struct code_cost_cells cost;
    const char *branch_source;
};

/* clang-format off */
#define LISTING_COLUMNS(row, path) \
    PART_COLUMN(row, path, function, NULL, COLUMN_FUNCTION), \
    PART_COLUMN(row, path, module, NULL, COLUMN_TEXT), \
    PART_COLUMN(row, path, file, NULL, COLUMN_PATH), \
    PART_COLUMN(row, path, line, NULL, COLUMN_ID), \
    CODE_COST_COLUMNS(row, path cost.), \
    PART_COLUMN(row, path, branch_source, NULL, COLUMN_TEXT)
/* clang-format on */
