/* A wait graph as dot text: its heaviest edges, and a list of the jobs that those leave out. */
#include "common/cli/units.h"
#include "common/graph/dot.h"
#include "common/graph/wait_graph_output.h"
#include "common/render/short_name.h"
#include "common/view/caption.h"

#define NAME_WIDTH 36
#define TITLE_WIDTH 60
#define EDGES_PER_NODE 3
#define LISTED_JOBS 8
#define BOTTLENECK_COLOUR "#b3261e"

static const char *const role_colours[WAIT_ROLE_COUNT] = {
    [ROLE_UNKNOWN] = "#a36a00",
    [ROLE_CONTENTION] = BOTTLENECK_COLOUR,
    [ROLE_DEPENDENCY] = "#1f5fa8",
    [ROLE_IDLE] = "#6f6f6f",
};

struct wait_drawing {
    struct buffer *dot;
    const struct wait_graph *graph;
    struct arena arena;
    bool *is_drawn; /* by node */
    size_t node_count;
};

static double share_of_waiting(const struct wait_graph *graph, uint64_t time_ns)
{
    return graph->wait_ns ? (double)time_ns / (double)graph->wait_ns : 0;
}

static void append_name(struct buffer *dot, const char *before, const char *name, const char *after)
{
    AUTO_BUFFER struct buffer text = {0};
    short_name_append(&text, name, NAME_WIDTH);
    buffer_append_string(dot, before);
    dot_append_text(dot, buffer_string(&text));
    buffer_append_string(dot, after);
}

static void append_job(struct buffer *dot, const struct wait_node *node)
{
    const struct thread_time *time = &node->time;
    if (node->job.thread_count > 1)
        buffer_printf(dot, " &#215; %s", format_count(node->job.thread_count).text);
    if (node->job.function)
        append_name(dot, "<br/>", node->job.function, "");
    if (!node->is_selected) {
        buffer_append_string(dot, "<br/>outside the filters");
        return;
    }
    buffer_printf(dot, "<br/><font point-size=\"11\">running %s",
                  format_duration(time->running_ns).text);
    if (time->runqueue_ns)
        buffer_printf(dot, ", runqueue %s", format_duration(time->runqueue_ns).text);
    if (time->asleep_ns[ROLE_IDLE])
        buffer_printf(dot, ", idle %s", format_duration(time->asleep_ns[ROLE_IDLE]).text);
    buffer_append_string(dot, "</font>");
}

static void draw_node(struct wait_drawing *drawing, uint32_t index)
{
    static const uint32_t fills[] = {0xf4f4f4, 0xfde3c8, 0xf7b9a0};
    if (drawing->is_drawn[index])
        return;
    drawing->is_drawn[index] = true;
    drawing->node_count++;
    struct buffer *dot = drawing->dot;
    const struct wait_node *node = &drawing->graph->nodes.items[index];
    const double share = share_of_waiting(drawing->graph, node->cause_ns);
    buffer_printf(dot, "  n%u [shape=%s fillcolor=\"#%06x\"%s label=<", index + 1,
                  node->kind == WAKER_THREAD || node->kind == WAKER_PROCESS ? "box" : "ellipse",
                  COLOUR_ON_RAMP(fills, drawing->graph->bottleneck_ns ? share : 0),
                  node->is_bottleneck ? " color=\"" BOTTLENECK_COLOUR "\" penwidth=4" : "");
    if (node->is_bottleneck)
        buffer_append_string(dot,
                             "<font color=\"" BOTTLENECK_COLOUR "\"><b>BOTTLENECK</b></font><br/>");
    append_name(dot, "<b>", node->job.name, "</b>");
    if (node->kind == WAKER_THREAD)
        append_job(dot, node);
    else if (node->kind == WAKER_PROCESS)
        buffer_append_string(dot, "<br/>not recorded");
    if (share >= 0.005)
        buffer_printf(dot, "<br/>%.0f%% of the waiting ends here", 100 * share);
    buffer_append_byte(dot, '>');
    dot_append_tooltip(dot, node->job.name, node->job.function ?: "");
    buffer_append_string(dot, "];\n");
}

static void draw_edge(struct wait_drawing *drawing, const struct wait_edge *edge)
{
    struct buffer *dot = drawing->dot;
    const struct wait_graph *graph = drawing->graph;
    const struct function *functions = graph->catalog.profile->functions.items;
    draw_node(drawing, edge->waiter);
    draw_node(drawing, edge->waker);
    const double share = fmin(share_of_waiting(graph, wait_edge_weight_ns(edge)), 1);
    buffer_printf(dot,
                  "  n%u -> n%u [color=\"%s\" fontcolor=\"%s\" penwidth=%.1f style=%s label=<"
                  "<table border=\"0\" cellpadding=\"6\"><tr><td balign=\"left\"><b>%s %s</b>",
                  edge->waiter + 1, edge->waker + 1, role_colours[edge->role],
                  role_colours[edge->role], edge->role == ROLE_IDLE ? 1.5 : 1 + 5 * share,
                  edge->role == ROLE_IDLE ? "dashed" : "solid", format_duration(edge->wait_ns).text,
                  wait_role_name(edge->role));
    if (edge->waits_in.id)
        append_name(dot, "<br/>in ", functions[edge->waits_in.id].name, "");
    if (edge->woken_from.id)
        append_name(dot, "<br/>woken from ", functions[edge->woken_from.id].name, "");
    if (share_of_waiting(graph, edge->passed_ns) >= 0.005)
        buffer_printf(dot, "<br/>holds up others for %s", format_duration(edge->passed_ns).text);
    buffer_append_string(dot, "<br/></td></tr></table>>");
    dot_append_tooltip(
        dot, wait_node_caption(&drawing->arena, &graph->nodes.items[edge->waiter]),
        arena_format(&drawing->arena, "waits for %s",
                     wait_node_caption(&drawing->arena, &graph->nodes.items[edge->waker])));
    buffer_append_string(dot, "];\n");
}

static void draw_edges(struct wait_drawing *drawing, const struct wait_graph_options *options)
{
    const struct wait_graph *graph = drawing->graph;
    const size_t node_limit = MIN(options->node_limit ?: UINT32_MAX, UINT32_MAX);
    size_t edges_left = node_limit * EDGES_PER_NODE;
    AUTO_FREE struct wait_edge *edges = wait_graph_ranked_edges(graph);
    for (const struct wait_edge *edge = edges; edge < edges + graph->edges.count; edge++) {
        const size_t new_nodes = (size_t)!drawing->is_drawn[edge->waiter] +
                                 (edge->waker != edge->waiter && !drawing->is_drawn[edge->waker]);
        const uint64_t weight_ns =
            options->draws_idle ? edge->wait_ns + edge->passed_ns : wait_edge_weight_ns(edge);
        if (weight_ns && drawing->node_count + new_nodes <= node_limit && edges_left &&
            100 * (double)weight_ns >= options->edge_threshold_pct * (double)graph->wait_ns) {
            draw_edge(drawing, edge);
            edges_left--;
        }
    }
}

static void list_the_rest(struct wait_drawing *drawing)
{
    struct buffer *dot = drawing->dot;
    size_t count = 0;
    for (size_t i = 0; i < drawing->graph->nodes.count; i++) {
        const struct wait_node *node = &drawing->graph->nodes.items[i];
        if (drawing->is_drawn[i] || !node->is_selected || count++ >= LISTED_JOBS)
            continue;
        if (count == 1)
            buffer_append_string(
                dot, "  rest [shape=note style=solid color=\"#aaaaaa\" fontsize=11 "
                     "fontcolor=\"#555555\" tooltip=\" \" label=<<b>Not drawn: idle, or "
                     "waiting less</b><br align=\"left\"/>");
        dot_append_text(dot, wait_node_caption(&drawing->arena, node));
        if (node->job.thread_count > 1)
            buffer_printf(dot, " &#215; %s", format_count(node->job.thread_count).text);
        buffer_append_string(dot, "<br align=\"left\"/>");
    }
    if (count > LISTED_JOBS)
        buffer_printf(dot, "and %zu more<br align=\"left\"/>", count - LISTED_JOBS);
    if (count)
        buffer_append_string(dot, ">];\n");
}

static void append_legend(struct wait_drawing *drawing)
{
    const struct wait_graph *graph = drawing->graph;
    struct arena *arena = &drawing->arena;
    const char *subject = profile_caption(arena, graph->catalog.profile);
    AUTO_BUFFER struct buffer heading = {0};
    buffer_printf(&heading, "%.*s%s", TITLE_WIDTH, subject,
                  strlen(subject) > TITLE_WIDTH ? "..." : "");
    dot_append_legend(
        drawing->dot, buffer_string(&heading),
        arena_format(arena,
                     "%s.\nThreads waited %s%s, not counting idleness. An arrow points to what "
                     "ended the wait.",
                     wait_graph_verdict(arena, graph), format_duration(graph->wait_ns).text,
                     filter_narrows(graph->catalog.query) ? " after the filters" : ""));
}

void wait_graph_append_dot(struct buffer *dot, const struct wait_graph *graph,
                           const struct wait_graph_options *options)
{
    AUTO_FREE bool *is_drawn = NEW_ARRAY(bool, graph->nodes.count);
    struct wait_drawing drawing = {dot, graph, .is_drawn = is_drawn};
    dot_begin(dot, "waits");
    append_legend(&drawing);
    buffer_append_string(dot, "  node [style=\"filled,rounded\" color=\"#777777\" fontsize=13 "
                              "margin=\"0.2,0.1\"];\n");
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i].is_bottleneck)
            draw_node(&drawing, i);
    draw_edges(&drawing, options);
    list_the_rest(&drawing);
    buffer_append_string(dot, "}\n");
    arena_deinit(&drawing.arena);
}
