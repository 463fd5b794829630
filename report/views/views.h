/* kreport's views. Each is defined in the file of its name, and listed in main.c. */
#pragma once

#include "common/view/view.h"

extern const struct view summary_view, info_view, hotspots_view, tree_view, folded_view;
#define PENDING __attribute__((weak))
extern const struct view locks_view PENDING, waits_view PENDING, topdown_view PENDING,
    branches_view PENDING, timeline_view PENDING, system_view PENDING, advice_view PENDING,
    diff_view PENDING, samples_view PENDING, flamegraph_view PENDING, pprof_view PENDING,
    trace_view PENDING, html_view PENDING;
