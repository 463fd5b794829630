/* The loads and stores of `perf mem record`, and those of SPE and IBS, with what they touched. */
#pragma once

#include "common/accesses/sink.h"
#include "common/import/perf/survey.h"
#include "common/operations/sink.h"

/* A zeroed one takes nothing. */
struct perf_accesses {
    const struct perf_survey *survey; /* NULL if no event can have any */
    struct access_sink sink;
    bool has_any;
};

/* Has the operations' sink hand its accesses over. It must not move afterwards. */
void perf_accesses_init(struct perf_accesses *accesses, const struct perf_survey *survey,
                        struct tracker *tracker, struct operation_sink *operations);
void perf_accesses_deinit(struct perf_accesses *accesses);

/* Each record in its turn, after the tracker has heard of it. */
void perf_accesses_on_record(struct perf_accesses *accesses, const struct file_event *event,
                             const struct ring_record *record, uint64_t time_ns);
void perf_accesses_finish(struct perf_accesses *accesses);

/* Whether its samples say which data they touched, and how. */
bool file_event_has_accesses(const struct file_event *event);
