/* The rows of the hotspots view. Each --by fills and shows some of the labels. */
#pragma once

#include "common/query/value_cells.h"
#include "common/render/table.h"

struct hotspot_row {
    const char *function;
    const char *module;
    const char *file;
    struct number_cell line;
    const char *place;
    const char *language;
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    const char *process;
    const char *host;
    struct number_cell cpu;
    const char *arch;
    struct real_cell self_pct;
    struct number_cell self_ns;
    struct real_cell screen_total_pct; /* null where it only repeats self_pct */
    struct number_cell self_samples;
    struct number_cell total_samples;
    struct real_cell total_pct;
    struct number_cell total_ns;
    struct value_cells values;
    struct real_cell ipc;
    struct real_cell stitched_pct;
};
