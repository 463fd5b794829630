/* How many branches a profile ran and mispredicted: in all, and by kind. */
#pragma once

#include "common/pmu/branch_sites.h"

/* Either may be NOT_MEASURED. */
struct branch_count {
    uint64_t executed;
    uint64_t mispredicted;
};

struct branch_totals {
    struct branch_count all;
    uint64_t instructions;                          /* or NOT_MEASURED */
    struct branch_count of_kind[BRANCH_KIND_COUNT]; /* a CPU's kinds may overlap */
    bool kinds_from_sites;                          /* no counter tells them */
};

/*
 * From the counters, scaled to the whole time; or else from sites that are a fair share. Counters
 * know nothing of threads or functions, so those filters leave them not measured. An ERROR_NO_DATA
 * says why the counters cannot be believed. `sites` may be empty, but has the source.
 */
MUST_CHECK struct error *branch_totals_load(struct branch_totals *totals, const struct query *query,
                                            const struct branch_sites *sites);

/* These give NAN for what was not measured, or is impossible. */
double branch_count_pct(struct branch_count count);
double misses_per_thousand_instructions(const struct branch_totals *totals);
