#include "common/graph/call_graph.h"

#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/query/call_tree.h"

#define NO_NODE UINT32_MAX

/* One tree node on the way down from the root. */
struct step {
    uint32_t node; /* the nearest kept one at or above it; or NO_NODE */
    uint32_t edge; /* that it opened, from 1; or 0 */
    bool kept;
    bool inlined; /* as is everything since the nearest kept one */
};

struct edge_finder {
    edge_vector *edges;
    struct id_map by_ends;
    u32_vector open; /* by edge: how often it is on the path. Only the outermost one counts */
    VECTOR(struct step) path;
};

static uint32_t open_edge(struct edge_finder *finder, struct graph_edge call)
{
    const uint32_t next = (uint32_t)finder->edges->count + 1;
    const uint32_t number =
        id_map_intern(&finder->by_ends, key_pair(call.caller, call.callee), next);
    if (number == next) {
        vector_push(finder->edges, (struct graph_edge){call.caller, call.callee, .inlined = true});
        vector_push(&finder->open, 0);
    }
    struct graph_edge *edge = &finder->edges->items[number - 1];
    edge->indirect |= call.indirect;
    edge->inlined &= call.inlined;
    if (!finder->open.items[number - 1]++)
        cost_add(&edge->cost, call.cost);
    return number;
}

static void descend(struct edge_finder *finder, const struct call_node *call, uint32_t node)
{
    const struct step above =
        finder->path.count ? *vector_last(&finder->path) : (struct step){NO_NODE};
    const bool inlined = call->inlined && (above.kept || above.inlined);
    struct step step = {node == NO_NODE ? above.node : node, 0, node != NO_NODE, inlined};
    const bool within_itself = inlined && above.node == node;
    if (step.kept && above.node != NO_NODE && !within_itself)
        step.edge = open_edge(
            finder, (struct graph_edge){above.node, node, call->total, !above.kept, inlined});
    vector_push(&finder->path, step);
}

/* node_of gives each function's node, or NO_NODE. If it is NULL, the nodes are the functions. */
static void find_edges(struct call_tree *tree, const uint32_t *node_of, edge_vector *edges)
{
    struct edge_finder finder = {edges};
    const struct call_node *call = &tree->call;
    for (call_tree_start(tree, 0); call_tree_next(tree, true);) {
        while (finder.path.count && finder.path.count >= call->depth) {
            const uint32_t edge = finder.path.items[--finder.path.count].edge;
            if (edge)
                finder.open.items[edge - 1]--;
        }
        descend(&finder, call, node_of ? node_of[call->function] : call->function);
    }
    id_map_deinit(&finder.by_ends);
    vector_deinit(&finder.open);
    vector_deinit(&finder.path);
}

struct heaviest {
    uint64_t in, out;
};

/*
 * A function that takes its cost from one caller and hands it to one callee explains nothing,
 * however large its total. Those where cost ends, branches or gathers do, and the roots
 * and main() show where one is.
 */
static double interest_of(const char *name, struct tally tally, struct heaviest heaviest)
{
    const double total = (double)tally.total.weight, self = (double)tally.self.weight;
    const double branches = fmax(0, total - self - (double)heaviest.out);
    const bool is_landmark = !heaviest.in || string_equal(name, "main");
    const double gathers = is_landmark ? total / 2 : total - (double)heaviest.in;
    return 2 * self + 0.6 * branches + 0.2 * gathers + 0.01 * total;
}

static int compare_interest(const void *left, const void *right)
{
    const struct graph_node *a = left, *b = right;
    const int order = COMPARE(b->interest, a->interest);
    return order ? order : COMPARE(a->function, b->function);
}

static int compare_totals(const void *left, const void *right)
{
    const struct graph_node *a = left, *b = right;
    const int order = COMPARE(b->tally.total.weight, a->tally.total.weight);
    return order ? order : compare_interest(left, right);
}

static bool reaches(const struct function_graph *graph, struct cost cost, double threshold_pct)
{
    return 100.0 * (double)cost.weight >= threshold_pct * (double)graph->costs.shown.weight;
}

static void choose_nodes(struct function_graph *graph, struct call_tree *tree)
{
    const size_t count = graph->profile->functions.count;
    AUTO_VECTOR edge_vector calls = {0};
    find_edges(tree, NULL, &calls);
    AUTO_FREE struct heaviest *heaviest = NEW_ARRAY(struct heaviest, count);
    VECTOR_EACH (call, &calls) {
        heaviest[call->caller].out = MAX(heaviest[call->caller].out, call->cost.weight);
        heaviest[call->callee].in = MAX(heaviest[call->callee].in, call->cost.weight);
    }

    AUTO_FREE struct tally *tallies = tally_by_function(graph->profile, &graph->costs);
    for (uint32_t function = 0; function < count; function++) {
        const struct tally tally = tallies[function];
        graph->function_count += tally.total.weight != 0;
        if (tally.total.weight && reaches(graph, tally.total, graph->options.node_threshold_pct))
            vector_push(
                &graph->nodes,
                (struct graph_node){function, tally,
                                    interest_of(graph->profile->functions.items[function].name,
                                                tally, heaviest[function])});
    }
    vector_sort(&graph->nodes, compare_interest);
    if (graph->options.node_limit)
        graph->nodes.count = MIN(graph->nodes.count, graph->options.node_limit);
    vector_sort(&graph->nodes, compare_totals);
}

static int compare_edges(const void *left, const void *right)
{
    const struct graph_edge *a = left, *b = right;
    const int order = COMPARE(b->cost.weight, a->cost.weight);
    return order ? order : COMPARE(key_pair(a->caller, a->callee), key_pair(b->caller, b->callee));
}

/* Whether the edges kept so far already lead from the caller to the callee. */
static bool is_implied(const struct function_graph *graph, size_t kept,
                       const struct graph_edge *edge)
{
    AUTO_FREE bool *reached = NEW_ARRAY(bool, graph->nodes.count);
    reached[edge->caller] = true;
    for (bool grew = true; grew && !reached[edge->callee];) {
        grew = false;
        for (const struct graph_edge *step = graph->edges.items; step < graph->edges.items + kept;
             step++)
            if (reached[step->caller] && !reached[step->callee])
                grew = reached[step->callee] = true;
    }
    return reached[edge->callee];
}

/*
 * A light edge that stands for no single call is only clutter if it connects nothing new, or if
 * it is very light and brings little of its callee's cost.
 */
static bool is_worth_drawing(const struct function_graph *graph, size_t kept,
                             const struct graph_edge *edge)
{
    if (!reaches(graph, edge->cost, graph->options.edge_threshold_pct))
        return false;
    if (!edge->indirect || reaches(graph, edge->cost, 10 * graph->options.edge_threshold_pct))
        return true;
    const uint64_t callee_weight = graph->nodes.items[edge->callee].tally.total.weight;
    return (reaches(graph, edge->cost, 4 * graph->options.edge_threshold_pct) ||
            edge->cost.weight >= callee_weight / 3) &&
           !is_implied(graph, kept, edge);
}

/* Every node keeps its heaviest call from another; of the rest, the heaviest stay. */
static void prune_edges(struct function_graph *graph)
{
    vector_sort(&graph->edges, compare_edges);
    AUTO_FREE bool *is_called = NEW_ARRAY(bool, graph->nodes.count);
    size_t spare =
        graph->options.edge_threshold_pct > 0 ? MAX(graph->nodes.count / 2, 12) : SIZE_MAX;
    size_t kept = 0;
    VECTOR_EACH (edge, &graph->edges) {
        const bool needed = edge->caller != edge->callee && !is_called[edge->callee];
        is_called[edge->callee] |= needed;
        if (!needed && (!spare || !is_worth_drawing(graph, kept, edge)))
            continue;
        spare -= !needed;
        graph->edges.items[kept++] = *edge;
    }
    graph->dropped_edge_count = graph->edges.count - kept;
    graph->edges.count = kept;
}

struct error *call_graph_build(struct function_graph *graph, const struct query *query,
                               const struct call_graph_options *options)
{
    const struct profile *profile = query->profile;
    *graph = (struct function_graph){query, profile, *options};
    TRY(stack_costs_collect(&graph->costs, query, query->measure));
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, profile, &graph->costs, (struct call_tree_shape){0});
    choose_nodes(graph, &tree);

    AUTO_FREE uint32_t *node_of = NEW_ARRAY(uint32_t, profile->functions.count);
    memset(node_of, 0xff, profile->functions.count * sizeof(*node_of));
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        node_of[graph->nodes.items[node].function] = node;
    find_edges(&tree, node_of, &graph->edges);
    prune_edges(graph);
    return NULL;
}

void call_graph_deinit(struct function_graph *graph)
{
    stack_costs_deinit(&graph->costs);
    vector_deinit(&graph->nodes);
    vector_deinit(&graph->edges);
}
