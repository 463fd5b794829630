/* A file's SPE traces or IBS op records, as branch sites and accesses. SPE's are samples too. */
#pragma once

#include "common/import/conversion/conversion.h"
#include "common/import/perf/survey.h"
#include "common/operations/sink.h"

struct perf_operations {
    struct conversion *conversion;
    struct perf_survey *survey;
    const struct file_event *event; /* the first that has operations; or NULL */
    uint64_t midr;
    struct operation_sink sink;
    struct id_map pids;         /* by tid */
    struct id_map running_tids; /* by CPU */
    uint64_t from_ns;
    uint64_t gap_count, ownerless_count;
};

void perf_operations_init(struct perf_operations *operations, struct conversion *conversion,
                          struct perf_survey *survey, struct tracker *tracker);
/* Accepts a zeroed one. */
void perf_operations_deinit(struct perf_operations *operations);

/* Each record in its turn, before the tracker hears of it. */
void perf_operations_on_record(struct perf_operations *operations, const struct file_event *event,
                               const struct ring_record *record, uint64_t time_ns);
void perf_operations_finish(struct perf_operations *operations, uint64_t time_ns);
