/* A profile's hardware counts, filtered and summed: in all, or by thread, function or time. */
#pragma once

#include "common/base/arena.h"
#include "common/pmu/cpus/cpu_model.h"
#include "common/query/query.h"

/* The same kind of core in several recordings is one, and so is the same group. */
struct counted_pmu {
    struct pmu_record record;
    struct cpu_model model;
};

struct counted_group {
    uint32_t pmu;
    string_vector names;
    size_t cycles; /* its index among them; SIZE_MAX if it has none */
};

struct group_sum {
    double enabled_ns, running_ns;
    double *counts; /* NULL if there were no rows */
};

enum slicing {
    SLICE_WHOLE,
    SLICE_THREAD,
    SLICE_FUNCTION,
    SLICE_TIME
};

struct slice {
    uint64_t key;             /* a thread, a function, or the time at which it starts */
    double cycles;            /* as all groups counted them: only for comparing slices */
    struct group_sum *groups; /* one for each */
};

struct counts {
    struct arena arena;
    VECTOR(struct counted_pmu) pmus;
    VECTOR(struct counted_group) groups;
    VECTOR(struct slice) slices; /* by time, or the most cycles first */
    uint64_t step_ns;            /* of SLICE_TIME */
};

/*
 * A recording without counters gives no PMU and no slice. An ERROR_NO_DATA says that the counts
 * cannot be sliced or filtered so. Initialises them even then.
 */
MUST_CHECK struct error *counts_load(struct counts *counts, const struct query *query,
                                     enum slicing slicing);
void counts_deinit(struct counts *counts);
#define AUTO_COUNTS CLEANUP(counts_deinit)

/* The cycles that the groups of one PMU counted: only for comparing slices and PMUs. */
double slice_cycles(const struct counts *counts, const struct slice *slice, uint32_t pmu);

/* What to multiply counts by for the time in which they waited for a counter. */
double multiplex_scale(double enabled_ns, double running_ns);
/* Rounds an estimate. NAN and what does not fit give NOT_MEASURED. */
uint64_t whole_count(double estimate);
