/* The functions that best explain a profile, and the calls between them. */
#pragma once

#include "common/query/costs.h"
#include "common/render/table.h"

/* The thresholds are shares of what --focus and --ignore leave. */
struct call_graph_options {
    uint64_t node_limit; /* 0 for none */
    double node_threshold_pct;
    double edge_threshold_pct;
    bool group_modules;
};

#define CALL_GRAPH_DEFAULTS                                                    \
    {                                                                          \
        .node_limit = 32, .node_threshold_pct = 0.5, .edge_threshold_pct = 0.5 \
    }

struct graph_node {
    uint32_t function;
    struct tally tally;
    double interest; /* how much it explains */
};

struct graph_edge {
    uint32_t caller, callee; /* nodes; in the full graph, functions */
    struct cost cost;        /* once a sample */
    bool indirect;           /* some of it passes through functions that were left out */
    bool inlined;            /* all of it is inlined calls */
};

typedef VECTOR(struct graph_edge) edge_vector;

struct function_graph {
    const struct query *query;
    const struct profile *profile;
    struct call_graph_options options;
    struct stack_costs costs;
    VECTOR(struct graph_node) nodes; /* by falling total */
    edge_vector edges;               /* by falling cost */
    size_t function_count;           /* before pruning */
    size_t dropped_edge_count;       /* between the nodes that are left */
};

/* An ERROR_NO_DATA if the recording has nothing of the query's measure. */
MUST_CHECK struct error *call_graph_build(struct function_graph *graph, const struct query *query,
                                          const struct call_graph_options *options);
void call_graph_deinit(struct function_graph *graph);
#define AUTO_CALL_GRAPH CLEANUP(call_graph_deinit)

/* In SVG, a node has the id "function-N", where N is the profile's id of the function. */
void call_graph_append_dot(struct buffer *dot, const struct function_graph *graph);

struct table *call_graph_node_rows(const struct function_graph *graph, struct arena *arena);
struct table *call_graph_edge_rows(const struct function_graph *graph, struct arena *arena);
