/* A wait graph as tables, and in words. */
#include "common/cli/units.h"
#include "common/graph/wait_graph_output.h"
#include "common/locks/wakers.h"
#include "common/render/short_name.h"

#define CAPTION_FUNCTION_WIDTH 40

const char *wait_node_caption(struct arena *arena, const struct wait_node *node)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, node->job.name);
    if (node->job.function) {
        buffer_append_string(&text, " in ");
        short_name_append(&text, node->job.function, CAPTION_FUNCTION_WIDTH);
    }
    return arena_string(arena, buffer_string(&text));
}

static double pct_of_waiting(const struct wait_graph *graph, uint64_t time_ns)
{
    return 100 * (double)time_ns / (double)graph->wait_ns;
}

const char *wait_graph_verdict(struct arena *arena, const struct wait_graph *graph)
{
    AUTO_BUFFER struct buffer names = {0};
    VECTOR_EACH (node, &graph->nodes) {
        if (node->is_bottleneck)
            buffer_printf(&names, "%s%s", names.size ? " and " : "",
                          wait_node_caption(arena, node));
        else if (!graph->bottleneck_ns && node->kind == WAKER_UNKNOWN && node->cause_ns &&
                 node->cause_ns >= graph->wait_ns / 4)
            return arena_format(
                arena, "No bottleneck can be named: %.0f%% of the waiting has no known waker",
                pct_of_waiting(graph, node->cause_ns));
    }
    if (!graph->bottleneck_ns && graph->catalog.hidden_runtime)
        return arena_format(arena, "No bottleneck can be named: %s's own locks were not measured",
                            graph->catalog.hidden_runtime);
    if (!graph->bottleneck_ns)
        return "No bottleneck: threads hardly wait, except for work";
    return arena_format(arena, "Bottleneck: %s, where %.0f%% of the waiting ends",
                        buffer_string(&names), pct_of_waiting(graph, graph->bottleneck_ns));
}

struct wait_node_row {
    struct number_cell node;
    const char *kind;
    const char *name;
    const char *process;
    const char *function;
    struct number_cell pid;
    struct number_cell threads;
    struct number_cell running_ns;
    struct number_cell runqueue_ns;
    struct number_cell idle_ns;
    struct number_cell cause_ns;
    struct real_cell cause_pct;
    struct flag_cell bottleneck;
};

static int compare_nodes(const void *left, const void *right)
{
    const struct wait_node *a = *(const struct wait_node *const *)left;
    const struct wait_node *b = *(const struct wait_node *const *)right;
    return COMPARE(b->is_bottleneck, a->is_bottleneck)
               ?: COMPARE(b->cause_ns, a->cause_ns)
                      ?: COMPARE(a, b);
}

static void add_node_row(struct table *table, const struct wait_graph *graph,
                         const struct wait_node *node)
{
    const struct thread_job *job = &node->job;
    struct wait_node_row *row = TABLE_ADD(
        table, wait_node_row, .node = number_cell((uint64_t)(node - graph->nodes.items) + 1),
        .kind = waker_kind_name(node->kind), .name = arena_string(table->arena, job->name),
        .process = job->process ? arena_string(table->arena, job->process) : NULL,
        .function = job->function, .pid = nonzero_cell(job->pid),
        .threads = nonzero_cell(job->thread_count), .cause_ns = number_cell(node->cause_ns),
        .cause_pct = real_cell(pct_of_waiting(graph, node->cause_ns)),
        .bottleneck = flag_cell(node->is_bottleneck));
    if (!node->is_selected)
        return;
    row->running_ns = number_cell(node->time.is_whole ? node->time.running_ns : NOT_MEASURED);
    row->runqueue_ns =
        number_cell(catalog_measured(&graph->catalog, MEASURES_RUNQUEUE, node->time.runqueue_ns));
    row->idle_ns = number_cell(node->time.asleep_ns[ROLE_IDLE]);
}

struct table *wait_graph_node_rows(const struct wait_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(wait_node_row, node, COLUMN_ID),
        DATA_COLUMN(wait_node_row, kind, COLUMN_TEXT),
        DATA_COLUMN(wait_node_row, name, COLUMN_TEXT),
        DATA_COLUMN(wait_node_row, process, COLUMN_TEXT),
        DATA_COLUMN(wait_node_row, function, COLUMN_FUNCTION),
        DATA_COLUMN(wait_node_row, pid, COLUMN_ID),
        DATA_COLUMN(wait_node_row, threads, COLUMN_COUNT),
        DATA_COLUMN(wait_node_row, running_ns, COLUMN_DURATION),
        DATA_COLUMN(wait_node_row, runqueue_ns, COLUMN_DURATION),
        DATA_COLUMN(wait_node_row, idle_ns, COLUMN_DURATION),
        DATA_COLUMN(wait_node_row, cause_ns, COLUMN_DURATION),
        DATA_COLUMN(wait_node_row, cause_pct, COLUMN_PERCENT),
        DATA_COLUMN(wait_node_row, bottleneck, COLUMN_FLAG),
    };
    AUTO_VECTOR VECTOR(const struct wait_node *) ranked = {0};
    VECTOR_EACH (node, &graph->nodes)
        vector_push(&ranked, node);
    vector_sort(&ranked, compare_nodes);
    struct table *table = TABLE_CREATE(arena, columns);
    VECTOR_EACH (node, &ranked)
        add_node_row(table, graph, *node);
    return table;
}

static int compare_edges(const void *left, const void *right)
{
    const struct wait_edge *a = left, *b = right;
    return COMPARE(wait_edge_weight_ns(b), wait_edge_weight_ns(a))
               ?: COMPARE(b->wait_ns, a->wait_ns)
                      ?: COMPARE(key_pair(a->waiter, a->waker), key_pair(b->waiter, b->waker));
}

struct wait_edge *wait_graph_ranked_edges(const struct wait_graph *graph)
{
    struct wait_edge *edges = NEW_ARRAY(struct wait_edge, graph->edges.count);
    memcpy(edges, graph->edges.items, graph->edges.count * sizeof(*edges));
    qsort(edges, graph->edges.count, sizeof(*edges), compare_edges);
    return edges;
}

struct wait_edge_row {
    struct number_cell waiter_node;
    struct number_cell waker_node;
    const char *waiter;
    const char *waker;
    const char *role;
    struct number_cell count;
    struct number_cell wait_ns;
    struct number_cell passed_ns;
    const char *function;
    const char *waker_function;
};

static const char *name_of(const struct wait_graph *graph, struct wait_leader leading)
{
    return leading.id ? graph->catalog.profile->functions.items[leading.id].name : NULL;
}

struct table *wait_graph_edge_rows(const struct wait_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(wait_edge_row, waiter_node, COLUMN_ID),
        DATA_COLUMN(wait_edge_row, waker_node, COLUMN_ID),
        COLUMN(wait_edge_row, waiter, "waiter", COLUMN_TEXT),
        COLUMN(wait_edge_row, waker, "waits for", COLUMN_TEXT),
        COLUMN(wait_edge_row, role, "role", COLUMN_TEXT),
        COLUMN(wait_edge_row, count, "count", COLUMN_COUNT),
        COLUMN(wait_edge_row, wait_ns, "wait", COLUMN_DURATION),
        COLUMN(wait_edge_row, passed_ns, "holds up others", COLUMN_DURATION),
        COLUMN(wait_edge_row, function, "in", COLUMN_FUNCTION),
        COLUMN(wait_edge_row, waker_function, "woken from", COLUMN_FUNCTION),
    };
    struct table *table = TABLE_CREATE(arena, columns);
    AUTO_FREE struct wait_edge *edges = wait_graph_ranked_edges(graph);
    for (const struct wait_edge *edge = edges; edge < edges + graph->edges.count; edge++)
        TABLE_ADD(table, wait_edge_row, .waiter_node = number_cell(edge->waiter + 1),
                  .waker_node = number_cell(edge->waker + 1),
                  .waiter = wait_node_caption(arena, &graph->nodes.items[edge->waiter]),
                  .waker = wait_node_caption(arena, &graph->nodes.items[edge->waker]),
                  .role = wait_role_name(edge->role), .count = nonzero_cell(edge->count),
                  .wait_ns = number_cell(edge->wait_ns), .passed_ns = number_cell(edge->passed_ns),
                  .function = name_of(graph, edge->waits_in),
                  .waker_function = name_of(graph, edge->woken_from));
    return table;
}
