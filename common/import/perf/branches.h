/*
 * Branch stacks as branch sites. perf samples them by any event, mostly cycles, whose period says
 * nothing of how many branches were taken. So each entry counts once, as in perf's own report.
 */
#pragma once

#include "common/import/conversion/conversion.h"
#include "common/import/perf/events.h"
#include "common/stacks/tracker.h"
#include "common/tallies/site_table.h"

/* Set the first two, and zero the rest. */
struct perf_branches {
    struct conversion *conversion;
    struct tracker *tracker;

    struct site_table sites;
    uint64_t from_ns;
    uint64_t entry_count, judged_count; /* all, and those that say whether they were predicted */
    bool is_filtered;
    const struct raw_stack *sampled;
    uint32_t thread;
};

void perf_branches_deinit(struct perf_branches *branches);

void perf_branches_add(struct perf_branches *branches, const struct file_event *event,
                       const struct perf_sample *sample, uint32_t thread);
void perf_branches_finish(struct perf_branches *branches, uint64_t time_ns);
