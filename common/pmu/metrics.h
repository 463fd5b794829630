/* The figures that a CPU's formulas may give: the top-down tree, and plain rates. */
#pragma once

#include "common/base/macros.h"

#define DEEPEST_LEVEL 3

/* A share of all the pipeline's slots. A parent is the last metric of the level above. */
struct metric {
    uint32_t level;
    const char *name;
    const char *title;
    const char *meaning; /* a clause, with the remedy if there is one */
};

/* What a CPU without slot counters can still tell. */
struct rate {
    const char *name;
    const char *title;
    const char *unit;
    bool is_share; /* the formula gives 0 to 1, and the unit is a percentage */
};

/* Both end with a zeroed entry. The tree is in depth-first order, and "ipc" is the first rate. */
extern const struct metric topdown_metrics[];
extern const struct rate plain_rates[];

/* NULL at level 1. */
const struct metric *metric_parent(const struct metric *metric);
