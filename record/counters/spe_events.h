/*
 * Arm SPE's events on a session's targets, and their rings. The hub cannot have them: an AUX area
 * belongs to an event of the same PMU, which takes one event a task and CPU, not even a trial more,
 * and none for a whole CPU while any task has one.
 */
#pragma once

#include "common/pmu/machine.h"
#include "record/counters/trace_ring.h"
#include "record/session/session.h"

/* A zeroed one is closed. */
struct spe_events {
    struct perf_event_attr attr;
    VECTOR(struct ring) rings; /* one for each CPU */
    VECTOR(struct trace_area) areas;
    u32_vector owner_fds, target_fds;
};

MUST_CHECK struct error *spe_encode(const struct pmu *pmu, uint64_t period, enum scope scope,
                                    struct perf_event_attr *attr);
/* With `attr` set. It needs closing after an error too. */
MUST_CHECK struct error *spe_events_open(struct spe_events *events, struct session *session,
                                         const struct pmu *pmu);
void spe_events_close(struct spe_events *events);
/* Switching them off makes the CPUs hand in what they hold. */
void spe_events_enable(const struct spe_events *events, bool enabled);
