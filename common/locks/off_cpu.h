/* All time off the CPU, by reason, call site and thread, as far as the profile's filters leave it.
 */
#pragma once

#include "common/locks/catalog.h"
#include "common/locks/site_costs.h"

struct off_cpu_sum {
    uint32_t thread; /* 0 in the totals */
    enum wait_reason reason;
    uint64_t count;
    uint64_t wait_ns;
};

/* Spinning is left out, and the part of any wait spent ready to run goes under WAIT_RUNQUEUE. */
struct off_cpu {
    struct lock_catalog catalog;
    uint64_t wait_ns; /* with what --focus and --ignore hide: 100% */
    /* Each from the costliest. */
    VECTOR(struct off_cpu_sum) reasons, threads;
    struct site_costs sites; /* grouped by reason */
};

/* An ERROR_NO_DATA if waits were not recorded. It needs off_cpu_deinit() even then. */
MUST_CHECK struct error *off_cpu_init(struct off_cpu *off_cpu, const struct query *query);
void off_cpu_deinit(struct off_cpu *off_cpu);
#define AUTO_OFF_CPU CLEANUP(off_cpu_deinit)
