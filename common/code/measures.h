/* All that a recording measured which can be charged to code. Collected once for any listings. */
#pragma once

#include "common/pmu/branch_sites.h"
#include "common/profile/costs.h"

struct measures {
    const struct profile *profile;
    struct stack_costs cpu;
    struct stack_costs wait;
    bool has_wait;
    struct branch_sites branches;
    const char *branch_source; /* as `kreport branches` names it; NULL if there are none */
    /* By frame: 0 if nothing that is shown passes through it, and otherwise a rough rank. */
    uint64_t *activity;
};

/* An ERROR_NO_DATA if there is nothing at all. Initialises the measures even then. */
MUST_CHECK struct error *measures_collect(struct measures *measures, const struct profile *profile);
void measures_deinit(struct measures *measures);
#define AUTO_MEASURES CLEANUP(measures_deinit)
