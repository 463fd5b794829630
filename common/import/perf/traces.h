/*
 * The SPE traces in a file: one for each CPU or thread, written in pieces long after their time.
 * The first pass collects them, and the second takes their operations in step with the records.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/import/perf/stream.h"
#include "common/operations/spe.h"

struct trace_piece {
    struct bytes bytes;
    uint64_t clock_ns; /* of the newest record before it in the file */
};

struct perf_trace {
    uint32_t tid, cpu; /* either may be UINT32_MAX */
    uint64_t end_offset;
    VECTOR(struct trace_piece) pieces;

    size_t started_count; /* of the pieces */
    struct spe_reader reader;
    bool has_next;
    struct sampled_operation next;
    uint64_t next_clock_ns;
};

/* From ticks of the system counter to the records' clock, as in the kernel's control page. */
struct time_conversion {
    uint64_t shift, multiplier, zero_ns, first_ticks, mask;
};

/* A zeroed one has none. */
struct perf_traces {
    bool are_spe;
    uint32_t pmu_type;
    struct time_conversion conversion;
    VECTOR(struct perf_trace) all;
    struct id_map by_index;
    uint64_t earliest_clock_ns; /* no operation is left from before it */
};

void perf_traces_deinit(struct perf_traces *traces);
/* Any record of perf's own, and the newest time so far. */
void perf_traces_see(struct perf_traces *traces, const struct stored_record *record,
                     uint64_t clock_ns);

typedef void traced_operation_visitor(void *context, const struct perf_trace *trace);
/* Shows the trace once with each operation up to that time as its `next`. */
void perf_traces_take(struct perf_traces *traces, uint64_t midr, uint64_t clock_ns,
                      traced_operation_visitor *visit, void *context);
uint64_t perf_traces_damaged_count(const struct perf_traces *traces);
