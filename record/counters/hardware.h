/* This machine's counters: what they can give, found by trying, or why there are none. */
#pragma once

#include "record/counters/plan.h"
#include "record/session/collector.h"

struct hardware {
    struct machine machine;
    VECTOR(struct pmu_plan) plans;    /* one for each kind of core */
    bool counts_branches;             /* on every kind */
    enum branch_source branch_source; /* if it does */
};

/* Initialises it even when it fails. The structure must not move afterwards. */
MUST_CHECK struct error *hardware_init(struct hardware *hardware, uint32_t topdown_level,
                                       bool branches);
void hardware_deinit(struct hardware *hardware);

/* SPE or IBS, if it is there and the core's own samples skid; else BRANCH_SOURCE_COUNTS. */
enum branch_source hardware_operation_source(const struct hardware *hardware);

#define NO_BRANCH_EVENTS "this PMU has no events for branches and their mispredicts"
#define SIMULATION_REMEDY "'--branches=simulate' needs no counters"

/* The lines of `krecord --check`. */
void hardware_check(capability_visitor *visit, void *context);
