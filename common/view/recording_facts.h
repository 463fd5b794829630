/* What every document says of its recording as a whole. */
#pragma once

#include "common/render/table.h"

struct recording_facts {
    const char *arch;
    const char *event;
    struct number_cell samples;
    struct number_cell lost;
    struct number_cell duration_ns;
    struct flag_cell complete;
    struct real_cell stacks_complete_pct;
    struct real_cell unresolved_pct;
    struct real_cell stitched_pct;
    struct real_cell unsampled_pct;
};

/* clang-format off */
#define RECORDING_COLUMNS(row, path) \
    PART_COLUMN(row, path, arch, NULL, COLUMN_TEXT), \
    PART_COLUMN(row, path, event, NULL, COLUMN_TEXT), \
    PART_COLUMN(row, path, samples, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, path, lost, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, path, duration_ns, NULL, COLUMN_DURATION), \
    PART_COLUMN(row, path, complete, NULL, COLUMN_FLAG), \
    PART_COLUMN(row, path, stacks_complete_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, unresolved_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, stitched_pct, NULL, COLUMN_PERCENT), \
    PART_COLUMN(row, path, unsampled_pct, NULL, COLUMN_PERCENT)
/* clang-format on */
