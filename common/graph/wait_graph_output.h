/* A wait graph as dot text, and as tables. */
#pragma once

#include "common/base/buffer.h"
#include "common/locks/wait_graph.h"
#include "common/render/document.h"

struct wait_graph_options {
    uint64_t node_limit;       /* 0 for none */
    double edge_threshold_pct; /* of all the waiting that is not idle */
    bool draws_idle;
};
#define WAIT_GRAPH_DEFAULTS \
    {                       \
        16, 1               \
    }

void wait_graph_append_dot(struct buffer *dot, const struct wait_graph *graph,
                           const struct wait_graph_options *options);

/* All of them, the heaviest first. They do not need the graph to live on. */
struct table *wait_graph_node_rows(const struct wait_graph *graph, struct arena *arena);
struct table *wait_graph_edge_rows(const struct wait_graph *graph, struct arena *arena);

/* Like "mariadbd in handle_one_connection" or "disk". */
const char *wait_node_caption(struct arena *arena, const struct wait_node *node);
/* One line that names the bottleneck, or says why there is none. */
const char *wait_graph_verdict(struct arena *arena, const struct wait_graph *graph);
/* A copy of the edges, by falling weight. For the caller to free. */
NEVER_NULL struct wait_edge *wait_graph_ranked_edges(const struct wait_graph *graph);
