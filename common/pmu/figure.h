/*
 * Applies a CPU's formula to a slice of counts, and refuses where the counters cannot be believed.
 *
 * Groups take turns on the counters, and each sees other cycles of the program. So every count is
 * divided by its own group's cycles, and formulas see the counts that all would have had during the
 * cycles of one group.
 */
#pragma once

#include "common/pmu/counts.h"

/* From the mildest to the gravest. */
enum figure_fault {
    FIGURE_SOUND,
    FIGURE_NEVER_RAN,    /* a group never got the counters */
    FIGURE_DEAD,         /* a counter read zero where it cannot */
    FIGURE_IMPOSSIBLE,   /* the value is outside its range */
    FIGURE_NOT_RECORDED, /* a counter is in no group */
};

struct figure {
    double value; /* NAN with a fault */
    enum figure_fault fault;
    char counter[64]; /* the one at fault, if one is */
    double refused;   /* the impossible value */
};

struct figure_source {
    const struct counts *counts;
    const struct slice *slice;
    uint32_t pmu;
};

/* A formula or counter of the PMU's model. */
struct figure figure_compute(const struct figure_source *source, const char *name);
/* The same for one that lies between 0 and 1. Noise is clamped, and more than that refused. */
struct figure figure_share(const struct figure_source *source, const char *name);
/* What to multiply a figure that is a count by, to estimate it for all the time of the slice. */
double figure_scale(const struct figure_source *source);

/* Why the figure of this name has no value, as a clause. */
const char *figure_explain(const struct figure *figure, const char *name, struct arena *arena);
