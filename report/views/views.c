#include "report/views/views.h"

/* clang-format off */
const struct view *const report_views[] = {
    &summary_view,
    &tui_view,
    &top_view,
    &hotspots_view,
    &tree_view,
    &locks_view,
    &waits_view,
    &threads_view,
    &topdown_view,
    &branches_view,
    &heap_view,
    &leaks_view,
    &memory_errors_view,
    &data_view,
    &gc_view,
    &drops_view,
    &capacity_view,
    &io_view,
    &timeline_view,
    &system_view,
    &advice_view,
    &diff_view,
    &stat_view,
    &info_view,
    &samples_view,
    &folded_view,
    &flamegraph_view,
    &pprof_view,
    &trace_view,
    &html_view,
    &convert_view,
};
/* clang-format on */

const size_t report_view_count = ARRAY_COUNT(report_views);
