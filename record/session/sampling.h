/* The events of -e, or the default ones: choosing them, opening them, and keeping their totals. */
#pragma once

#include "common/pmu/event_spec.h"
#include "record/perf/hub.h"
#include "record/session/options.h"
#include "record/session/session.h"
#include "record/session/short_copies.h"

struct sampled_event {
    struct sampling *sampling;
    const struct event_spec *spec;
    uint32_t id;
    bool leaf_only;
    bool filtered;       /* it is on the CPUs, and not on the targets */
    uint64_t period_sum; /* of its samples, and of its part of the lost ones */
    uint64_t last_period;
    VECTOR(struct event_set *) sets; /* one for each variant, and their twins */
};

struct sampling {
    struct session *session;
    const struct record_options *options;
    struct machine machine;
    event_spec_vector specs;
    VECTOR(struct sampled_event) events; /* the first is the recording's event 1 */
    enum scope scope;
    uint64_t frequency_hz;
    uint32_t stack_bytes;
    struct short_copies short_copies;

    uint64_t sample_count; /* of the first event */
    uint64_t period_sum;   /* of those samples */
    uint64_t exit_count;   /* of threads */
    uint64_t lost_count;
    uint64_t shed_count;
    uint64_t throttled_ns;
};

typedef VECTOR(struct event_total) event_total_vector;

/* Settles the events, the scope and the rate. The structure must be zeroed, and never move. */
MUST_CHECK struct error *sampling_plan(struct sampling *sampling, struct session *session,
                                       const struct record_options *options);
void sampling_deinit(struct sampling *sampling);

/* How much stack each sample may copy, if a ring of that size is to bridge a scheduling delay. */
uint32_t stack_copy_bytes(size_t ring_bytes, uint64_t frequency_hz);
/* Defines the events in the file, and opens them. Set the sizes of stack copies first. */
MUST_CHECK struct error *sampling_open(struct sampling *sampling);
/*
 * task_time_ns is the CPU time of the targets, or NOT_MEASURED where the targets are CPUs. The hub
 * may be drained meanwhile.
 */
void sampling_read_totals(const struct sampling *sampling, struct hub *hub, uint64_t task_time_ns,
                          event_total_vector *totals);
/* Warns if much of the work was done by threads too short to be sampled. For the last status. */
void sampling_note_short_threads(const struct sampling *sampling,
                                 const struct status_record *status);
