/* A call graph as dot text. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/graph/call_graph.h"
#include "common/graph/dot.h"
#include "common/query/stitched.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define ROW_NODES 5
#define NAME_WIDTH 60
#define NAME_LINE_WIDTH 20 /* a longer name is broken at a scope */

static const uint32_t fills[] = {0xf4f4f2, 0xfdf0d5, 0xfdd49e, 0xfb9a5b, 0xe2492f, 0xa8141a};
static const uint32_t strokes[] = {0xb4b4b4, 0xb59c7c, 0xdb7f30, 0xd04a24, 0xbb241c, 0xa8141a};

/* From 0 to 1. */
static double share_of_shown(const struct function_graph *graph, struct cost cost)
{
    return (double)cost.weight / (double)MAX(graph->costs.shown.weight, 1);
}

/* A share for what is estimated from samples; for waits, bytes and the like, the amount. */
static struct short_text amount(const struct function_graph *graph, struct cost cost)
{
    if (graph->costs.measure->is_amount)
        return measure_format(graph->costs.measure, cost.weight);
    const double pct = cost_pct(&graph->costs, cost);
    AUTO_FREE char *text = string_format(pct > 0 && pct < 0.095 ? "%.2f%%" : "%.1f%%", pct);
    struct short_text result = {0};
    strncpy(result.text, text, sizeof(result.text) - 1);
    return result;
}

/* libstdc++ marks its ABI in names, where no source code does. */
static const char *without_abi_marks(struct arena *arena, const char *name)
{
    static const char *const marks[] = {"[abi:cxx11]", "__cxx11::"};
    char *copy = arena_string(arena, name);
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
        for (char *at = copy; (at = strstr(at, marks[i]));)
            memmove(at, at + strlen(marks[i]), strlen(at + strlen(marks[i])) + 1);
    return copy;
}

/* By node. Parameters are kept only to tell overloads apart. */
static const char **node_names(const struct function_graph *graph, struct arena *arena)
{
    const struct function *functions = graph->profile->functions.items;
    const size_t count = graph->nodes.count;
    const char **bare = ARENA_NEW(arena, const char *, count);
    const char **names = ARENA_NEW(arena, const char *, count);
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.size = 0;
        bare_name_append(&text, functions[graph->nodes.items[i].function].name);
        bare[i] = arena_string(arena, buffer_string(&text));
    }
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t other = 0; other < count; other++)
            alike += string_equal(bare[other], bare[i]);
        text.size = 0;
        short_name_append(&text,
                          alike > 1 ? functions[graph->nodes.items[i].function].name : bare[i],
                          NAME_WIDTH);
        names[i] = without_abi_marks(arena, buffer_string(&text));
    }
    return names;
}

/* The scope of a long name stands above it, in smaller letters. */
static void append_name(struct buffer *dot, const char *name, double small_size)
{
    const char *own = name;
    const char *brackets = name + strcspn(name, "(");
    for (const char *next = name; (next = strstr(next, "::")) && next < brackets; next += 2)
        if (!strchr(next, '>') || strchr(next, '<'))
            own = next + 2;
    if (own > name && text_width(name) > NAME_LINE_WIDTH) {
        AUTO_FREE char *scope = string_copy_bytes(name, (size_t)(own - name));
        buffer_printf(dot, "<tr><td><font point-size=\"%.0f\">", small_size);
        dot_append_text(dot, scope);
        buffer_append_string(dot, "</font></td></tr>");
        name = own;
    }
    buffer_append_string(dot, "<tr><td>");
    dot_append_text(dot, name);
    buffer_append_string(dot, "</td></tr>");
}

static bool has_namesake_in_module(const struct function_graph *graph,
                                   const struct function *function)
{
    VECTOR_EACH (node, &graph->nodes) {
        const struct function *other = &graph->profile->functions.items[node->function];
        if (other != function && other->module == function->module &&
            string_equal(other->name, function->name))
            return true;
    }
    return false;
}

/* What the name alone does not say: its file where that tells two apart, else a foreign module. */
static const char *place_of(const struct function_graph *graph, const struct graph_node *node,
                            uint32_t main_module)
{
    const struct function *function = &graph->profile->functions.items[node->function];
    const char *path = graph->profile->files.items[function->file].path;
    if (path && has_namesake_in_module(graph, function))
        return path_basename(path);
    if (graph->options.group_modules || !function->module || function->module == main_module ||
        (function->flags & FUNCTION_UNNAMED))
        return NULL;
    return graph->profile->modules.items[function->module].name;
}

static void append_figure(struct buffer *detail, const struct function_graph *graph,
                          const char *name, struct cost cost)
{
    const struct measure *measure = graph->costs.measure;
    buffer_printf(detail, "\n%s %s", name, amount(graph, cost).text);
    if (measure->is_counted)
        buffer_printf(detail, " (%s)", format_counted(cost.samples, measure->items).text);
}

static void append_node_tooltip(struct buffer *dot, const struct function_graph *graph,
                                const struct graph_node *node)
{
    const struct function *function = &graph->profile->functions.items[node->function];
    const char *path = graph->profile->files.items[function->file].path;
    AUTO_BUFFER struct buffer detail = {0};
    text_append_printable(&detail, graph->profile->modules.items[function->module].name);
    if (path) {
        buffer_append_string(&detail, ", ");
        text_append_printable(&detail, path);
        buffer_printf(&detail, ":%" PRIu32, function->line);
    }
    append_figure(&detail, graph, "self", node->tally.self);
    append_figure(&detail, graph, "total", node->tally.total);
    dot_append_tooltip(dot, function->name, buffer_string(&detail));
}

struct scale {
    uint64_t largest_self;
    uint32_t main_module; /* the program with the most nodes */
};

static void append_node(struct buffer *dot, const struct function_graph *graph, size_t index,
                        const char *name, struct scale scale)
{
    const struct graph_node *node = &graph->nodes.items[index];
    const double self = sqrt((double)node->tally.self.weight / (double)scale.largest_self);
    const double total = sqrt(share_of_shown(graph, node->tally.total));
    const uint32_t fill = COLOUR_ON_RAMP(fills, fmax(self, 0.3 * total));
    const double font_size = 14 + 12 * self;
    buffer_printf(dot,
                  "  n%zu [id=\"function-%" PRIu32 "\" fillcolor=\"#%06x\" color=\"#%06x\""
                  " fontcolor=\"#%06x\" penwidth=%.1f fontsize=%.0f label=<" DOT_TABLE,
                  index + 1, node->function, fill, COLOUR_ON_RAMP(strokes, fmax(self, total)),
                  colour_of_text_on(fill), 1 + 1.5 * total, font_size);
    append_name(dot, name, 12 + 5 * self);
    buffer_printf(dot, "<tr><td><font point-size=\"%.0f\">", 11 + 6 * self);
    const char *place = place_of(graph, node, scale.main_module);
    if (place) {
        dot_append_text(dot, place);
        buffer_append_string(dot, "<br/>");
    }
    if (node->tally.self.weight)
        buffer_printf(dot, "self %s · ", amount(graph, node->tally.self).text);
    buffer_printf(dot, "total %s</font></td></tr></table>>", amount(graph, node->tally.total).text);
    append_node_tooltip(dot, graph, node);
    buffer_append_string(dot, "];\n");
}

static struct scale scale_of(const struct function_graph *graph)
{
    /* In a flat profile, nothing deserves the deepest red. */
    struct scale scale = {.largest_self = graph->costs.shown.weight / 10 + 1};
    AUTO_FREE size_t *counts = NEW_ARRAY(size_t, graph->profile->modules.count);
    VECTOR_EACH (node, &graph->nodes) {
        const uint32_t module = graph->profile->functions.items[node->function].module;
        scale.largest_self = MAX(scale.largest_self, node->tally.self.weight);
        const struct module *file = &graph->profile->modules.items[module];
        const bool is_program = file->kind == MODULE_ELF && !strstr(file->name, ".so");
        if (is_program && ++counts[module] > counts[scale.main_module])
            scale.main_module = module;
    }
    return scale;
}

static void append_module_groups(struct buffer *dot, const struct function_graph *graph)
{
    const struct profile *profile = graph->profile;
    for (uint32_t module = 1; module < profile->modules.count; module++) {
        AUTO_BUFFER struct buffer members = {0};
        for (size_t i = 0; i < graph->nodes.count; i++)
            if (profile->functions.items[graph->nodes.items[i].function].module == module)
                buffer_printf(&members, " n%zu;", i + 1);
        if (!members.size)
            continue;
        buffer_printf(dot,
                      "  subgraph cluster_%" PRIu32 " { style=\"rounded,filled\" color=\"#9fb3c8\""
                      " fillcolor=\"#f3f7fb\" fontcolor=\"#33506e\" fontsize=16; label=<",
                      module);
        dot_append_text(dot, profile->modules.items[module].name);
        buffer_printf(dot, ">;%s }\n", buffer_string(&members));
    }
}

/*
 * By edge, how many rows it spans at least. Graphviz would put all callees right under their
 * callers, in a strip too wide for a screen; here the lighter ones move down from a full row.
 */
static uint32_t *edge_spans(const struct function_graph *graph)
{
    const size_t count = graph->nodes.count;
    const size_t row_nodes = MAX(ROW_NODES, (size_t)sqrt((double)count));
    uint32_t *spans = NEW_ARRAY(uint32_t, graph->edges.count);
    AUTO_FREE uint32_t *row_of = NEW_ARRAY(uint32_t, count);
    AUTO_FREE uint32_t *row_sizes = NEW_ARRAY(uint32_t, count + 1);
    /* Nodes and edges both come heaviest first, so a node's first caller is its main one. */
    AUTO_FREE const struct graph_edge **main_call = NEW_ARRAY(const struct graph_edge *, count);
    VECTOR_EACH (edge, &graph->edges)
        if (edge->caller < edge->callee && !main_call[edge->callee])
            main_call[edge->callee] = edge;
    for (size_t node = 0; node < count; node++) {
        const struct graph_edge *call = main_call[node];
        if (!call)
            continue;
        uint32_t row = row_of[call->caller] + 1;
        while (row_sizes[row] == row_nodes)
            row++;
        row_sizes[row]++;
        row_of[node] = row;
        spans[call - graph->edges.items] = row - row_of[call->caller];
    }
    return spans;
}

static void append_edge(struct buffer *dot, const struct function_graph *graph,
                        const struct graph_edge *edge, uint32_t span)
{
    const struct function *functions = graph->profile->functions.items;
    const double share = share_of_shown(graph, edge->cost);
    buffer_printf(dot,
                  "  n%" PRIu32 " -> n%" PRIu32 " [label=\"  %s%s\" color=\"#%06x\" penwidth=%.1f"
                  " arrowsize=%.1f weight=%.0f%s%s",
                  edge->caller + 1, edge->callee + 1, amount(graph, edge->cost).text,
                  edge->inlined ? " inlined" : "", COLOUR_ON_RAMP(strokes, sqrt(share)),
                  1 + 7 * pow(share, 0.65), 0.9 - 0.4 * sqrt(share), 1 + 100 * share,
                  edge->indirect ? " style=dashed" : "", edge->inlined ? " arrowhead=empty" : "");
    if (span > 1)
        buffer_printf(dot, " minlen=%" PRIu32, span);
    AUTO_BUFFER struct buffer detail = {0};
    buffer_append_string(&detail, edge->indirect ? "leads to " : "calls ");
    text_append_printable(&detail, functions[graph->nodes.items[edge->callee].function].name);
    dot_append_tooltip(dot, functions[graph->nodes.items[edge->caller].function].name,
                       buffer_string(&detail));
    buffer_append_string(dot, "];\n");
}

static void describe_totals(struct buffer *text, const struct function_graph *graph)
{
    const struct stack_costs *costs = &graph->costs;
    const struct measure *measure = costs->measure;
    if (measure->is_counted && !measure->is_amount) {
        const char *event = graph->profile->events.items[measure->event].name;
        buffer_printf(text, "%s", format_counted(costs->base.samples, measure->items).text);
        if (!string_equal(event, measure->items)) {
            buffer_append_string(text, " of ");
            text_append_printable(text, event);
        }
    }
    if (measure_is_stated(measure)) {
        buffer_printf(text, "%s%s ", text->size ? ", " : "",
                      measure_format(measure, costs->base.weight).text);
        text_append_printable(text, measure->sum_phrase);
    }
    if (costs->shown.weight != costs->base.weight)
        buffer_printf(text, "; --focus and --ignore leave %s", amount(graph, costs->shown).text);
}

static void describe_pruning(struct buffer *text, const struct function_graph *graph)
{
    struct cost drawn = {0};
    VECTOR_EACH (node, &graph->nodes)
        cost_add(&drawn, node->tally.self);
    buffer_printf(text, "\nShowing %zu of %s, with %s of the self cost", graph->nodes.count,
                  format_counted(graph->function_count, "functions").text,
                  amount(graph, drawn).text);
    if (graph->nodes.count < graph->function_count || graph->dropped_edge_count)
        buffer_printf(text, "; pruned %s and %s",
                      format_counted(graph->function_count - graph->nodes.count, "functions").text,
                      format_counted(graph->dropped_edge_count, "edges").text);
    buffer_append_string(text, "\nLarge and red: self cost. Thick: total cost.");
    if (graph->nodes.count < graph->function_count)
        buffer_append_string(text, " Dashed: through pruned functions.");
}

static void append_legend(struct buffer *dot, const struct function_graph *graph)
{
    const struct profile *profile = graph->profile;
    const struct header_record *header = profile->inputs.items[0].header;
    AUTO_BUFFER struct buffer command = {0};
    VECTOR_EACH (word, &header->command)
        buffer_printf(&command, "%s ", command.size ? *word : path_basename(*word));
    buffer_append_string(&command, command.size ? "" : header->target);
    AUTO_BUFFER struct buffer heading = {0};
    for (const char *next = buffer_string(&command); *next && heading.size < 60;) {
        utf8_append(&heading, utf8_next(&next));
        if (*next && heading.size >= 60)
            buffer_append_string(&heading, "…");
    }
    if (profile->inputs.count > 1)
        buffer_printf(&heading, " and %zu more", profile->inputs.count - 1);

    AUTO_BUFFER struct buffer text = {0};
    describe_totals(&text, graph);
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *stitched = stitched_caption(&arena, graph->query, graph->costs.measure);
    if (stitched)
        buffer_printf(&text, "; %s", stitched);
    describe_pruning(&text, graph);
    dot_append_legend(dot, buffer_string(&heading), buffer_string(&text));
}

void call_graph_append_dot(struct buffer *dot, const struct function_graph *graph)
{
    dot_begin(dot, "calls");
    buffer_append_string(dot, "  graph [nodesep=0.25 ranksep=0.35 newrank=true];\n"
                              "  node [shape=box style=\"filled,rounded\" margin=\"0.1,0.05\"];\n"
                              "  edge [fontcolor=\"#333333\" fontsize=12 ];\n");
    append_legend(dot, graph);
    const struct scale scale = scale_of(graph);
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char **names = node_names(graph, &arena);
    for (size_t i = 0; i < graph->nodes.count; i++)
        append_node(dot, graph, i, names[i], scale);
    if (graph->options.group_modules)
        append_module_groups(dot, graph);
    AUTO_FREE uint32_t *spans = edge_spans(graph);
    for (size_t i = 0; i < graph->edges.count; i++)
        append_edge(dot, graph, &graph->edges.items[i], spans[i]);
    buffer_append_string(dot, "}\n");
}
