/* The page's SVG. Each picture is a <template>, which costs the browser nothing until it is shown.
 */
#include "common/graph/call_graph.h"
#include "common/graph/graphviz.h"
#include "common/graph/wait_graph_output.h"
#include "report/html/page.h"

#include <errno.h>

#define MOST_WAIT_EDGES 200

static void queue_call_graph(struct html_page *page)
{
    const struct call_graph_options options = CALL_GRAPH_DEFAULTS;
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    AUTO_ERROR struct error *error = call_graph_build(&graph, page->query, &options);
    if (error)
        return;
    call_graph_append_dot(&page->dot, &graph);
    vector_push(&page->graph_ids, "call-graph");
}

static void queue_wait_graph(struct html_page *page)
{
    static const struct column columns[] = {
        DATA_COLUMN(page_members, wait_verdict, COLUMN_TEXT),
        DATA_COLUMN(page_members, wait_edges, COLUMN_TABLE),
    };
    struct page_members *members = DOCUMENT_MEMBERS(&page->data, page_members, columns);
    AUTO_WAIT_GRAPH struct wait_graph graph = {0};
    AUTO_ERROR struct error *error = wait_graph_init(&graph, page->query);
    if (error)
        return;
    struct table *edges = wait_graph_edge_rows(&graph, &page->data.arena);
    edges->row_count = MIN(edges->row_count, MOST_WAIT_EDGES);
    members->wait_edges = edges;
    members->wait_verdict = wait_graph_verdict(&page->data.arena, &graph);
    wait_graph_append_dot(&page->dot, &graph, &(struct wait_graph_options)WAIT_GRAPH_DEFAULTS);
    vector_push(&page->graph_ids, "wait-graph");
}

static void explain_no_graphs(struct html_page *page, const struct error *error)
{
    const char *reason = "Graphviz failed on them; 'kannotate cfg' and 'kannotate callgraph' "
                         "draw them one by one";
    if (error->system_code == ENOENT)
        reason = "they need Graphviz. Install the package graphviz";
    else if (error->system_code == ETIMEDOUT)
        reason = "Graphviz took too long. Give it fewer with --listings N";
    document_warn(&page->data, "graphs-missing",
                  "the call graph, the wait graph and the block graphs are left out: %s", reason);
}

/* One run draws them all, as most of Graphviz's time goes into starting. */
static void draw_graphs(struct html_page *page)
{
    AUTO_BUFFER struct buffer pictures = {0};
    AUTO_ERROR struct error *error =
        graphviz_render(buffer_bytes(&page->dot), "svg", GRAPHVIZ_TIMEOUT_NS, &pictures);
    if (error) {
        explain_no_graphs(page, error);
        return;
    }
    const char *rest = buffer_string(&pictures);
    VECTOR_EACH (id, &page->graph_ids) {
        const char *start = strstr(rest, "<svg");
        const char *end = start ? strstr(start, "</svg>") : NULL;
        if (!end)
            return;
        rest = end + strlen("</svg>");
        page_add_template(page, *id,
                          (struct bytes){(const uint8_t *)start, (size_t)(rest - start)});
    }
}

void page_add_pictures(struct html_page *page)
{
    queue_call_graph(page);
    queue_wait_graph(page);
    if (page->graph_ids.count)
        draw_graphs(page);
}
