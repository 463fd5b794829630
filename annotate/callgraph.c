/* The callgraph view. */
#include "annotate/views.h"
#include "common/graph/call_graph.h"
#include "common/graph/graphviz.h"

struct options {
    struct call_graph_options graph;
    uint64_t timeout_ns;
};

#define MEMBER(name) offsetof(struct options, name)
static const struct option_spec specs[] = {
    {"nodes", 0, OPTION_COUNT, MEMBER(graph.node_limit), "N",
     "draw at most N functions; 0 for no limit (default 32)"},
    {"node-threshold", 0, OPTION_PERCENT, MEMBER(graph.node_threshold_pct), "PCT",
     "leave out functions with a smaller total (default 0.5)"},
    {"edge-threshold", 0, OPTION_PERCENT, MEMBER(graph.edge_threshold_pct), "PCT",
     "leave out smaller calls (default 0.5)"},
    {"group-modules", 0, OPTION_FLAG, MEMBER(graph.group_modules), NULL,
     "draw a frame around the functions of each module"},
    {"timeout", 0, OPTION_DURATION, MEMBER(timeout_ns), "TIME",
     "the longest that Graphviz may take (default 20s)"},
    {0},
};

static const struct options defaults = {CALL_GRAPH_DEFAULTS, GRAPHVIZ_TIMEOUT_NS};

static struct error *open_graph(const struct view_request *request, struct function_graph *graph)
{
    const struct options *options = request->options;
    struct call_graph_options graph_options = options->graph;
    if (request->row_limit != SIZE_MAX)
        graph_options.node_limit = request->row_limit;
    return call_graph_build(graph, request->query, &graph_options);
}

struct graph_members {
    const struct table *edges;
};

static const struct column member_columns[] = {
    DATA_COLUMN(graph_members, edges, COLUMN_TABLE),
};

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    TRY(open_graph(request, &graph));
    document->rows = call_graph_node_rows(&graph, &document->arena);
    struct graph_members *members = DOCUMENT_MEMBERS(document, graph_members, member_columns);
    members->edges = call_graph_edge_rows(&graph, &document->arena);
    return NULL;
}

static struct error *write_graph(const struct view_request *request,
                                 UNUSED struct document *document, struct output *output)
{
    const struct options *options = request->options;
    const char *format = NULL;
    TRY(graphviz_format_of(output->path, &format));
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    TRY(open_graph(request, &graph));
    if (!graph.nodes.count)
        return error_no_data("no function reaches %g%% of the cost. Lower --node-threshold",
                             options->graph.node_threshold_pct);
    AUTO_BUFFER struct buffer dot = {0};
    call_graph_append_dot(&dot, &graph);
    return graphviz_render(buffer_bytes(&dot), format, options->timeout_ns, &output->buffer);
}

const struct view callgraph_view = {
    .name = "callgraph",
    .summary = "a picture of who calls whom, larger and redder where costlier",
    .weights = ALL_WEIGHTS,
    .options = specs,
    .options_size = sizeof(struct options),
    .option_defaults = &defaults,
    .build = build,
    .write = write_graph,
};
