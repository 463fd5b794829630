/*
 * Estimates the CPU time that a recording takes from its targets, as what happened times the price
 * of each. It is pure. docs/cost.md has the method, and how close it comes.
 */
#pragma once

#include "common/base/buffer.h"
#include "record/cost/prices.h"
#include "record/perf/events.h"

#define NOTABLE_COST_PCT 10

/* Running totals. */
struct cost_usage {
    struct ring_traffic traffic[RING_CLASS_COUNT];
    uint64_t switches;      /* at which the targets' events had to be stopped and started */
    uint64_t syscalls;      /* that BPF programs looked at */
    uint64_t summed_stays;  /* off the CPU */
    uint64_t watched_calls; /* by the relay, for mappings */
    uint64_t recorder_ns;   /* of its CPU time, as far as the targets would have used that */
};

struct cost_method {
    bool samples_interrupt; /* they come from a clock or a counter, and not a tracepoint */
    bool samples_on_threads;
    bool has_bpf;
    uint64_t frequency_hz;
};

enum cost_part {
    COST_SAMPLES,
    COST_SWITCHES,
    COST_EVENTS,
    COST_WATCHED_CALLS,
    COST_PART_COUNT
};

struct cost_estimate {
    uint64_t parts_ns[COST_PART_COUNT];
    uint64_t total_ns; /* with the recorder's own */
};

struct cost_estimate estimate_cost(const struct cost_usage *usage, struct cost_method method,
                                   struct prices prices);

/* Appends a sentence on the option that would lower its largest part. */
void estimate_remedy(const struct cost_estimate *estimate, struct cost_method method,
                     uint64_t cpu_time_ns, struct buffer *text);
