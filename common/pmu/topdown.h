/* The top-down tree of one kind of core, for one slice of a profile's counts. */
#pragma once

#include "common/pmu/figure.h"
#include "common/pmu/metrics.h"

struct topdown_node {
    const struct metric *metric;
    double pct;    /* of all slots; NAN if the counts cannot be believed */
    bool dominant; /* the largest at level 1, the largest of its children, and so on */
};

struct rate_value {
    const struct rate *rate;
    double value; /* in its unit; or NAN */
};

struct topdown {
    struct arena arena;
    const struct counted_pmu *pmu;
    /* Depth first. Empty if the CPU has no slot counters, or with a refusal. */
    VECTOR(struct topdown_node) nodes;
    VECTOR(struct rate_value) rates; /* instead of the tree, where it has none */
    double ipc;                      /* or NAN */
    const char *refusal;             /* why there is no figure at all; or NULL */
    string_vector problems;          /* why single figures are missing, each as a sentence */
};

/* As counts_load(), but a recording without top-down counts is an ERROR_NO_DATA with the cause. */
MUST_CHECK struct error *topdown_counts_load(struct counts *counts, const struct query *query,
                                             enum slicing slicing);

/* False for a kind of core that did not count top-down, or stood idle while another ran. */
bool topdown_applies(const struct figure_source *source);

void topdown_init(struct topdown *topdown, const struct figure_source *source);
void topdown_deinit(struct topdown *topdown);
#define AUTO_TOPDOWN CLEANUP(topdown_deinit)

/* A node's percentage or a rate's value; NAN if there is none. */
double topdown_figure(const struct topdown *topdown, const char *name);
/* The deepest dominant node; NULL without a tree. */
const struct topdown_node *topdown_bottleneck(const struct topdown *topdown);
/* The dominant path in a sentence; NULL without a tree. */
const char *topdown_explain(const struct topdown *topdown, struct arena *arena);
