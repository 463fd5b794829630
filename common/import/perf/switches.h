/*
 * Context switches as waits. The switch records tell when a thread left a CPU and came back, and a
 * sample of the switch, if there is one, tells where. Without those records, samples of
 * sched:sched_switch on all CPUs tell both.
 */
#pragma once

#include "common/import/conversion/conversion.h"
#include "common/import/perf/survey.h"
#include "common/stacks/tracker.h"

struct perf_switches;

/* After the events are named. NULL if the file cannot give waits; the others accept that. */
struct perf_switches *perf_switches_create(struct conversion *conversion,
                                           const struct perf_survey *survey,
                                           struct tracker *tracker);
void perf_switches_destroy(struct perf_switches *switches);

/* A switch record, a fork or an exit. */
void perf_switches_on_record(struct perf_switches *switches, const struct ring_record *record,
                             uint64_t time_ns);
/* Of any event. */
void perf_switches_on_sample(struct perf_switches *switches, const struct file_event *event,
                             const struct perf_sample *sample, uint32_t stack);
void perf_switches_on_lost(struct perf_switches *switches, uint64_t count);
void perf_switches_finish(struct perf_switches *switches, uint64_t time_ns);
