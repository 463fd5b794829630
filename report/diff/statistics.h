/* Whether two measurements differ by more than their noise. docs/diff.md explains the model. */
#pragma once

#include "common/query/costs.h"

/* How much two runs of one program may differ, beyond the chance of sampling. */
#define DEFAULT_NOISE_PCT 3.0

/* Fewer than this in both together can never be significant, so they are no comparison. */
#define LEAST_COMPARED_EVENTS 8

/* A sum of `events` independent events of about `unit` each. */
struct estimate {
    double events;
    double unit;
};

struct confidence {
    double z; /* standard errors to either side */
    double noise_pct;
    double chance; /* that one interval misses */
};

/* Relative to the old value: INFINITY if that was zero. NAN if nothing can be said. */
struct change {
    double pct;
    double low_pct;
    double high_pct;
    bool significant;
};

/* Wide enough that all of so many intervals hold together, 99 times in 100. */
struct confidence confidence_for(size_t comparisons, double noise_pct);

/*
 * The mean weight of a sample, where each counts by its weight. Cycles begin in each thread with a
 * burst of samples that weigh next to nothing, and those are no evidence.
 */
double typical_weight(const struct stack_costs *costs);
/* Samples lighter than the typical one count as parts of an event. */
struct estimate estimate_of_cost(struct cost cost, double typical);

struct change compare_estimates(struct estimate old, struct estimate new,
                                struct confidence confidence);
/* For two means with known standard errors. The change is their difference, in their own unit. */
struct change compare_means(double old, double old_error, double new, double new_error,
                            struct confidence confidence);
