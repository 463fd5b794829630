/* A profile's branches by address: how often each ran and was mispredicted, and who says so. */
#pragma once

#include "common/pmu/branch_names.h"
#include "common/query/query.h"

/* From samples, these are estimates of the true counts. */
struct branch_tally {
    uint64_t executed;
    uint64_t mispredicted;
    uint64_t sightings; /* the samples or simulated executions behind `executed` */
};

struct branch_site {
    uint32_t module;
    uint64_t address; /* as in a frame */
    uint32_t frame;   /* has its function, file and line */
    enum branch_kind kind;
    struct branch_tally tally;
};

struct branch_sites {
    enum branch_source source;
    VECTOR(struct branch_site) sites; /* those the filters leave, by module, address and kind */
    uint64_t instructions;            /* of a simulation; else NOT_MEASURED */
};

/* An ERROR_NO_DATA says why there are none. Initialises them even then. */
MUST_CHECK struct error *branch_sites_load(struct branch_sites *sites, const struct query *query);
void branch_sites_deinit(struct branch_sites *sites);
#define AUTO_BRANCH_SITES CLEANUP(branch_sites_deinit)

/* How the profile's branches were recorded; an ERROR_NO_DATA if they were not. */
MUST_CHECK struct error *branch_source_load(const struct profile *profile,
                                            enum branch_source *source);

void branch_tally_add(struct branch_tally *sum, struct branch_tally tally);
/*
 * From 0 to 100; NAN where too few executions were seen. With BRANCH_SOURCE_SKID, `executed` and
 * this mean something for a whole function, but not for a line or an instruction.
 */
double branch_tally_pct(struct branch_tally tally, enum branch_source source);
