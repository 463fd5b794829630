/* The rows of the waits view that other views read. */
#pragma once

#include "common/render/table.h"

struct time_cells {
    struct number_cell wait_ns;
    struct real_cell wait_pct;
    struct number_cell count;
    struct number_cell wait_mean_ns;
};

struct wait_reason_row {
    const char *reason;
    struct time_cells time;
};
