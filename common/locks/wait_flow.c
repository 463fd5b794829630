/*
 * Passing waits on. Short waits are stored only as sums, so what a thread did while another waited
 * for it is taken to be what its job does when it is not idle, in the same proportions.
 */
#include "common/locks/wait_graph.h"

#define LONGEST_PATH 8
/* These two are shares of all the waiting that is not idle. The first bounds the work. */
#define LEAST_PASSED_SHARE 0.001
#define KNOT_EDGE_SHARE 0.1
/* A bottleneck holds up one thread, or several together, for this share of the recording. */
#define LEAST_BOTTLENECK_SHARE 0.05

/* One edge's time, on its way. It never returns to a node: that one is waiting, not holding up. */
struct wait_flow {
    struct wait_graph *graph;
    enum wait_role role;
    double waiter_count;
    uint32_t path[LONGEST_PATH + 1];
};

static bool is_on_path(const struct wait_flow *flow, size_t depth, uint32_t node)
{
    for (size_t i = 0; i <= depth; i++)
        if (flow->path[i] == node)
            return true;
    return false;
}

/* A job that is idle until its own threads wake it, as leader and followers are, is at work. */
static bool leads_on(const struct wait_flow *flow, size_t depth, const struct wait_edge *edge)
{
    return edge->role == ROLE_IDLE ? edge->waker != edge->waiter
                                   : !is_on_path(flow, depth, edge->waker);
}

static double outward_ns(const struct wait_flow *flow, size_t depth, bool idle)
{
    const struct wait_node *node = &flow->graph->nodes.items[flow->path[depth]];
    double sum_ns = 0;
    for (size_t i = 0; i < node->edge_count; i++) {
        const struct wait_edge *edge = &flow->graph->edges.items[node->first_edge + i];
        if ((edge->role == ROLE_IDLE) == idle && leads_on(flow, depth, edge))
            sum_ns += (double)edge->wait_ns;
    }
    return sum_ns;
}

/*
 * The job was idle for as much of each waiter's time as its work cannot fill. That is its own doing
 * if it held what they wanted; if they awaited its result, no one is held up.
 */
static void pass_on(struct wait_flow *flow, size_t depth, uint32_t index, double time_ns)
{
    struct wait_graph *graph = flow->graph;
    struct wait_node *node = &graph->nodes.items[index];
    if (depth == LONGEST_PATH || time_ns < LEAST_PASSED_SHARE * (double)graph->wait_ns) {
        node->cause_ns += (uint64_t)time_ns;
        return;
    }
    flow->path[depth] = index;
    const double work_ns = (double)node->time.running_ns + (double)node->time.runqueue_ns;
    const double busy_ns = work_ns + outward_ns(flow, depth, false);
    const double all_idle_ns = outward_ns(flow, depth, true);
    const double idle_ns = MIN(all_idle_ns, MAX(time_ns / flow->waiter_count - busy_ns, 0));
    if (busy_ns + idle_ns <= 0) {
        node->cause_ns += (uint64_t)time_ns;
        return;
    }
    const double scale = time_ns / (busy_ns + idle_ns);
    node->cause_ns += (uint64_t)(scale * (work_ns + (flow->role == ROLE_CONTENTION ? idle_ns : 0)));
    for (size_t i = 0; i < node->edge_count; i++) {
        struct wait_edge *edge = &graph->edges.items[node->first_edge + i];
        if (!leads_on(flow, depth, edge))
            continue;
        const double part_ns = scale * (double)edge->wait_ns;
        if (edge->role != ROLE_IDLE) {
            edge->passed_ns += (uint64_t)part_ns;
            pass_on(flow, depth + 1, edge->waker, part_ns);
        } else {
            edge->passed_ns += (uint64_t)(part_ns * idle_ns / all_idle_ns);
        }
    }
}

/* Whether heavy edges lead from one node to the other. `heavy` has ten at most. */
static bool reaches(const struct wait_graph *graph, const u32_vector *heavy, uint32_t from,
                    uint32_t to, uint32_t used_bits)
{
    for (size_t i = 0; i < heavy->count && from != to; i++) {
        const struct wait_edge *edge = &graph->edges.items[heavy->items[i]];
        if (edge->waiter == from && !(used_bits >> i & 1) &&
            reaches(graph, heavy, edge->waker, to, used_bits |= 1U << i))
            return true;
    }
    return from == to;
}

/* Replaces `knot` with the node, and those that wait for it and it for them. Returns their cause.
 */
static uint64_t knot_of(const struct wait_graph *graph, const u32_vector *heavy, uint32_t node,
                        u32_vector *knot)
{
    knot->count = 0;
    vector_push(knot, node);
    uint64_t cause_ns = graph->nodes.items[node].cause_ns;
    VECTOR_EACH (index, heavy) {
        const uint32_t other = graph->edges.items[*index].waiter;
        if (other != node && other != *vector_last(knot) && reaches(graph, heavy, node, other, 0) &&
            reaches(graph, heavy, other, node, 0)) {
            vector_push(knot, other);
            cause_ns += graph->nodes.items[other].cause_ns;
        }
    }
    return cause_ns;
}

static void mark_bottleneck(struct wait_graph *graph)
{
    AUTO_VECTOR u32_vector heavy = {0};
    for (uint32_t i = 0; i < graph->edges.count && heavy.count < 1 / KNOT_EDGE_SHARE; i++)
        if (graph->edges.items[i].role != ROLE_IDLE &&
            (double)graph->edges.items[i].wait_ns >= KNOT_EDGE_SHARE * (double)graph->wait_ns)
            vector_push(&heavy, i);

    AUTO_VECTOR u32_vector knot = {0};
    uint32_t best = 0;
    uint64_t most_ns = 0;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const uint64_t cause_ns = knot_of(graph, &heavy, node, &knot);
        if (cause_ns > most_ns) {
            most_ns = cause_ns;
            best = node;
        }
    }
    if (graph->nodes.items[best].kind == WAKER_UNKNOWN ||
        (double)most_ns <= LEAST_BOTTLENECK_SHARE * recorded_ns(graph->catalog.query, true))
        return;
    graph->bottleneck_ns = knot_of(graph, &heavy, best, &knot);
    VECTOR_EACH (node, &knot)
        graph->nodes.items[*node].is_bottleneck = true;
}

void wait_graph_find_bottleneck(struct wait_graph *graph)
{
    VECTOR_EACH (edge, &graph->edges) {
        const struct wait_node *waiter = &graph->nodes.items[edge->waiter];
        struct wait_flow flow = {graph, edge->role, waiter->job.thread_count, {edge->waiter}};
        if (edge->role != ROLE_IDLE)
            pass_on(&flow, 1, edge->waker, (double)MIN(edge->wait_ns, INT64_MAX));
    }
    mark_bottleneck(graph);
}
