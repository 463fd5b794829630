/* All that a recording measured which can be charged to code. Collected once for any listings. */
#pragma once

#include "common/data/notes.h"
#include "common/pmu/branch_sites.h"
#include "common/query/costs.h"

struct charges {
    const struct query *query;
    const struct profile *profile;
    struct stack_costs sampled; /* CPU time, unless another event or an amount is shown */
    struct stack_costs wait;
    bool has_wait;
    struct branch_sites branches;
    const char *branch_source; /* as `kreport branches` names it; NULL if there are none */
    /* By frame: 0 if nothing that is shown passes through it, and otherwise a rough rank. */
    uint64_t *activity;
    struct data_notes data; /* empty until a caller that shows instructions fills it */
};

/* An ERROR_NO_DATA if there is nothing at all. Initialises the charges even then. */
MUST_CHECK struct error *charges_collect(struct charges *charges, const struct query *query);
void charges_deinit(struct charges *charges);
#define AUTO_CHARGES CLEANUP(charges_deinit)
