/* A histogram of lengths of time, as a nested table. */
#pragma once

#include "common/locks/histogram.h"
#include "common/render/table.h"

struct histogram_row {
    struct number_cell from_ns;
    struct number_cell to_ns;
    struct number_cell count;
    struct number_cell wait_ns;
};

/* By powers of two, from the shortest to the longest. */
const struct table *histogram_table(struct arena *arena, const struct histogram *histogram);
