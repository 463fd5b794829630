/* The page's SVG. Each picture is a <template>, which costs the browser nothing until it is shown.
 */
#include "common/graph/call_graph.h"
#include "common/graph/graphviz.h"
#include "report/export/flame.h"
#include "report/html/page.h"

#include <errno.h>

#define FLAME_LEAST_PCT 0.05

static const struct flame_kind {
    const char *id;
    const char *title;
    enum weight weight;
    bool inverted;
    size_t budget_bytes; /* narrow frames are left out until it fits */
} flame_kinds[] = {
    {"flame-cpu", "Where the CPU time went", WEIGHT_CPU, false, 900 * KIB},
    {"flame-inverted", "The sampled functions, and who called them", WEIGHT_CPU, true, 400 * KIB},
    {"flame-wait", "Where threads were off the CPU", WEIGHT_WAIT, false, 250 * KIB},
    {"flame-lock", "Where threads waited for locks", WEIGHT_LOCK, false, 250 * KIB},
};

static void add_template(struct html_page *page, const char *id, double least_pct, struct bytes svg)
{
    buffer_printf(&page->templates, "<template id=\"%s\" data-least-pct=\"%.2g\">", id, least_pct);
    buffer_append(&page->templates, svg.data, svg.size);
    buffer_append_string(&page->templates, "</template>\n");
}

static void add_flame(struct html_page *page, const struct flame_kind *kind)
{
    struct flame_options options = {kind->inverted, FLAME_LEAST_PCT, kind->title};
    const struct profile *profile = page->profile;
    if (kind->weight == WEIGHT_CPU && !kind->inverted &&
        !profile->events.items[profile->event].is_time)
        options.title = "Where the events happened";
    AUTO_BUFFER struct buffer svg = {0};
    for (;; options.least_pct *= 2) {
        svg.size = 0;
        AUTO_ERROR struct error *error = flame_append_svg(&svg, profile, kind->weight, &options);
        if (error)
            return;
        if (svg.size <= kind->budget_bytes || options.least_pct > 1)
            break;
    }
    add_template(page, kind->id, options.least_pct, buffer_bytes(&svg));
}

static void queue_call_graph(struct html_page *page)
{
    const struct call_graph_options options = CALL_GRAPH_DEFAULTS;
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    AUTO_ERROR struct error *error = call_graph_build(&graph, page->profile, WEIGHT_CPU, &options);
    if (error)
        return;
    call_graph_append_dot(&page->dot, &graph);
    vector_push(&page->graph_ids, "call-graph");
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
                  "the call graph and the block graphs are left out: %s", reason);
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
        add_template(page, *id, 0, (struct bytes){(const uint8_t *)start, (size_t)(rest - start)});
    }
}

void page_add_pictures(struct html_page *page)
{
    for (size_t i = 0; i < ARRAY_COUNT(flame_kinds); i++)
        add_flame(page, &flame_kinds[i]);
    queue_call_graph(page);
    if (page->graph_ids.count)
        draw_graphs(page);
}
