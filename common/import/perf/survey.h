/*
 * The first pass. A recording opens with its header and events, but perf's file may tell of those,
 * and of build ids, anywhere up to its end.
 */
#pragma once

#include "common/base/input_file.h"
#include "common/import/perf/container.h"
#include "common/import/perf/traces.h"
#include "common/symbols/recorded_kernel.h"

struct perf_survey {
    struct perf_container container;
    struct perf_facts facts;
    struct file_events events;
    struct recorded_kernel kernel;
    bool kernel_is_assumed; /* to be the running one, with no build id to show it */
    const char *problem;    /* why the records end early; or NULL */

    uint64_t first_clock_ns, last_clock_ns; /* 0 if no record has a time */
    const char *first_exec;                 /* the name of that program; or NULL */
    const char *first_name;                 /* of any process; or NULL */
    uint32_t first_pid;
    const char *first_binary; /* that was mapped; or NULL */
    bool is_system_wide;
    bool has_switch_records;
    struct perf_traces traces;

    /* What we cannot use. */
    bool has_hardware_trace, has_counter_totals;
    uint64_t unknown_count;
    uint32_t unknown_type; /* of the first of them */
};

MUST_CHECK struct error *perf_survey_init(struct perf_survey *survey, struct input_file *file);
/* Also after a failure. */
void perf_survey_deinit(struct perf_survey *survey);

static inline bool survey_is_spe(const struct perf_survey *survey, const struct file_event *event)
{
    return survey->traces.all.count && event->attr.type == survey->traces.pmu_type;
}

static inline bool survey_is_ibs(const struct perf_survey *survey, const struct file_event *event)
{
    return survey->facts.ibs_type && event->attr.type == survey->facts.ibs_type &&
           event->attr.sample_type & PERF_SAMPLE_RAW;
}

/* 0 if it has none. perf's --off-cpu gives its sums times at the very end of the clock. */
static inline uint64_t record_clock_ns(const struct ring_record *record)
{
    return record->clock_ns >> 63 ? 0 : record->clock_ns;
}

static inline bool record_maps_code(const struct ring_record *record)
{
    return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
           !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
}

static inline uint32_t record_mode(const struct ring_record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}
