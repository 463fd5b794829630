/* kreport's views. Each is defined in the file of its name, and listed in views.c. */
#pragma once

#include "common/view/view.h"

extern const struct view summary_view, info_view, hotspots_view, tree_view, folded_view, locks_view,
    waits_view, threads_view, topdown_view, branches_view, memory_errors_view, gc_view,
    timeline_view, system_view, advice_view, diff_view, samples_view, flamegraph_view, pprof_view,
    trace_view, html_view, convert_view, heap_view, leaks_view;
extern const struct view drops_view, capacity_view;
extern const struct view stat_view;
extern const struct view io_view;
extern const struct view data_view;

/* In report/tui. */
extern const struct view tui_view, top_view;

/* In the order of --help. The first is the default. */
extern const struct view *const report_views[];
extern const size_t report_view_count;
