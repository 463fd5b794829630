/*
 * Takes Arm SPE's traces from their rings, and gives each operation its thread.
 *
 * One chunk may hold several threads' operations, since the kernel does not stop the PMU when it
 * switches between tasks that inherited the same events. So they are told apart by their times.
 */
#pragma once

#include "common/operations/sink.h"
#include "common/pmu/machine.h"
#include "record/session/session.h"

struct spe_sampling;

/* From a collector's `start`. After an error nothing is open, and *sampling is NULL. */
MUST_CHECK struct error *spe_sampling_start(struct session *session, const struct machine *machine,
                                            const struct pmu *pmu, uint64_t period,
                                            struct operation_sink *sink,
                                            struct spe_sampling **sampling);
void spe_sampling_destroy(struct spe_sampling *sampling);

void spe_sampling_enable(struct spe_sampling *sampling, bool enabled);
/* Delivers the session's records, and then all that the CPUs have handed in. */
void spe_sampling_drain(struct spe_sampling *sampling);
void spe_sampling_note_gaps(struct spe_sampling *sampling);
