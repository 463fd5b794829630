/* The waitgraph view. */
#include "annotate/views.h"
#include "common/base/text.h"
#include "common/graph/graphviz.h"
#include "common/graph/wait_graph_output.h"

struct waitgraph_options {
    struct wait_graph_options graph;
    uint64_t timeout_ns;
};

#define MEMBER(name) offsetof(struct waitgraph_options, name)
static const struct option_spec specs[] = {
    {"nodes", 0, OPTION_COUNT, MEMBER(graph.node_limit), "N",
     "draw at most N jobs and devices; 0 for no limit (default 16)"},
    {"edge-threshold", 0, OPTION_PERCENT, MEMBER(graph.edge_threshold_pct), "PCT",
     "leave out edges with less of the waiting (default 1)"},
    {"draw-idle", 0, OPTION_FLAG, MEMBER(graph.draws_idle), NULL,
     "also draw the idle waits that hold up no one"},
    {"timeout", 0, OPTION_DURATION, MEMBER(timeout_ns), "TIME",
     "the longest that Graphviz may take (default 20s)"},
    {0},
};

static const struct waitgraph_options defaults = {WAIT_GRAPH_DEFAULTS, GRAPHVIZ_TIMEOUT_NS};

static struct error *open_graph(const struct view_request *request, struct document *document,
                                struct wait_graph *graph)
{
    TRY(wait_graph_init(graph, request->query));
    if (graph->catalog.lost_events)
        document_warn(document, "lock-events-lost",
                      "the kernel dropped events, so the graph lacks some waits");
    if (!(graph->catalog.measures & MEASURES_EVERY_WAKER))
        document_warn(document, "wakers-missing",
                      "this recording does not say which waits a device or another process ended. "
                      "Record with --locks=trace for that");
    if (request->query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply to waits");
    return NULL;
}

struct waitgraph_members {
    struct number_cell wait_ns;
    const char *verdict;
    const struct table *edges;
};

static const struct column member_columns[] = {
    DATA_COLUMN(waitgraph_members, wait_ns, COLUMN_DURATION),
    DATA_COLUMN(waitgraph_members, verdict, COLUMN_TEXT),
    DATA_COLUMN(waitgraph_members, edges, COLUMN_TABLE),
};

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_WAIT_GRAPH struct wait_graph graph = {0};
    TRY(open_graph(request, document, &graph));
    struct arena *arena = &document->arena;
    struct waitgraph_members *members =
        DOCUMENT_MEMBERS(document, waitgraph_members, member_columns);
    members->wait_ns = number_cell(graph.wait_ns);
    members->verdict = wait_graph_verdict(arena, &graph);
    if (string_equal(request->by, "edge")) {
        document->rows = wait_graph_edge_rows(&graph, arena);
    } else {
        document->rows = wait_graph_node_rows(&graph, arena);
        members->edges = wait_graph_edge_rows(&graph, arena);
    }
    return NULL;
}

static struct error *write_graph(const struct view_request *request, struct document *document,
                                 struct output *output)
{
    struct waitgraph_options options = *(const struct waitgraph_options *)request->options;
    if (request->row_limit != SIZE_MAX)
        options.graph.node_limit = request->row_limit;
    const char *format = NULL;
    TRY(graphviz_format_of(output->path, &format));
    AUTO_WAIT_GRAPH struct wait_graph graph = {0};
    TRY(open_graph(request, document, &graph));
    AUTO_BUFFER struct buffer dot = {0};
    wait_graph_append_dot(&dot, &graph, &options.graph);
    return graphviz_render(buffer_bytes(&dot), format, options.timeout_ns, &output->buffer);
}

const struct view waitgraph_view = {
    .name = "waitgraph",
    .summary = "a picture of who waits for whom, with the bottleneck marked",
    .by = "node|edge",
    .options = specs,
    .options_size = sizeof(struct waitgraph_options),
    .option_defaults = &defaults,
    .build = build,
    .write = write_graph,
};
