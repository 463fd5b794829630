/* What several runs say of their own noise. docs/diff.md explains the model. */
#pragma once

#include "report/diff/statistics.h"

/* Of one figure over runs. A zeroed one has none. */
struct spread {
    size_t count;
    double mean;
    double squares; /* of the deviations from it */
};

void spread_add(struct spread *spread, double value);
/* The standard deviation of one run; NAN with fewer than two. */
double spread_deviation(struct spread spread);
/* How far the true mean may lie from this one, but for that chance; NAN with fewer than two runs.
 */
double spread_margin(struct spread spread, double chance);

/* How many standard errors Student's distribution exceeds, to either side, with that chance. */
double student_quantile(double chance, double degrees_of_freedom);

/*
 * Each side has at least two runs. However alike those came out, a run is taken to vary by `grain`,
 * the weight of one sample.
 */
struct change compare_spreads(struct spread old, struct spread new, double grain,
                              struct confidence confidence);
/* The same as a difference, in their own unit. */
struct change subtract_spreads(struct spread old, struct spread new, struct confidence confidence);
