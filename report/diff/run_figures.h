/* The figures that say what one run took as a whole. */
#pragma once

#include "common/query/query.h"

struct run_figure {
    const char *name; /* strings last as long as the query and the arena */
    const char *title;
    const char *unit;
    const struct quantity *quantity;
    double value;
    bool is_absent; /* the run has no record of it: that means 0 only if another run has some */
};
typedef VECTOR(struct run_figure) run_figure_vector;

/* Adds those that were measured, and that the query's filters can be applied to. */
void run_figures_add(run_figure_vector *figures, const struct query *run, struct arena *arena);
