/* Stores samples, and hands them on to the branches and the switches. */
#pragma once

#include "common/import/perf/branches.h"
#include "common/import/perf/stacks.h"
#include "common/import/perf/switches.h"
#include "common/tallies/count_table.h"

struct perf_samples {
    struct conversion *conversion;
    const struct perf_survey *survey;
    struct perf_stacks stacks;
    struct perf_branches branches;
    struct perf_switches *switches; /* or NULL */
    struct count_table counters;    /* the last value of each that samples read */
    uint64_t busy_clock_ns; /* the periods of the first event, if that is a clock, but for idling */
    uint64_t guest_count, unrecorded_count;
};

/* After the header and the events. */
void perf_samples_init(struct perf_samples *samples, struct conversion *conversion,
                       const struct perf_survey *survey, struct code_finder finder,
                       const char *arch);
/* Accepts a zeroed one. */
void perf_samples_deinit(struct perf_samples *samples);

/* False if it is malformed. */
bool perf_samples_add(struct perf_samples *samples, const struct file_event *event,
                      const struct ring_record *record, uint64_t time_ns);
void perf_samples_finish(struct perf_samples *samples, uint64_t time_ns);
