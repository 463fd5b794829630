/* A call graph as tables. */
#include "common/graph/call_graph.h"

struct table *call_graph_node_rows(const struct function_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        {"node", NULL, COLUMN_ID},           {"function", NULL, COLUMN_FUNCTION},
        {"module", NULL, COLUMN_TEXT},       {"file", NULL, COLUMN_PATH},
        {"line", NULL, COLUMN_ID},           {"self_samples", NULL, COLUMN_COUNT},
        {"self_pct", NULL, COLUMN_PERCENT},  {"total_samples", NULL, COLUMN_COUNT},
        {"total_pct", NULL, COLUMN_PERCENT}, {"self_ns", NULL, COLUMN_DURATION},
        {"total_ns", NULL, COLUMN_DURATION},
    };
    const struct profile *profile = graph->profile;
    const struct stack_costs *costs = &graph->costs;
    struct table *table = TABLE_CREATE(arena, columns);
    VECTOR_EACH (node, &graph->nodes) {
        const struct function *function = &profile->functions.items[node->function];
        const struct tally tally = node->tally;
        TABLE_ROW(
            table, value_number(table->row_count + 1), value_text(function->name),
            value_text(profile->modules.items[function->module].name),
            value_text(profile->files.items[function->file].path), value_nonzero(function->line),
            value_number(tally.self.samples), value_real(cost_pct(costs, tally.self)),
            value_number(tally.total.samples), value_real(cost_pct(costs, tally.total)),
            value_number(cost_ns(costs, tally.self)), value_number(cost_ns(costs, tally.total)));
    }
    return table;
}

struct table *call_graph_edge_rows(const struct function_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        {"caller", NULL, COLUMN_ID},           {"callee", NULL, COLUMN_ID},
        {"total_samples", NULL, COLUMN_COUNT}, {"total_pct", NULL, COLUMN_PERCENT},
        {"indirect", NULL, COLUMN_FLAG},       {"inlined", NULL, COLUMN_FLAG},
    };
    struct table *table = TABLE_CREATE(arena, columns);
    VECTOR_EACH (edge, &graph->edges)
        TABLE_ROW(table, value_number(edge->caller + 1), value_number(edge->callee + 1),
                  value_number(edge->cost.samples), value_real(cost_pct(&graph->costs, edge->cost)),
                  value_flag(edge->indirect), value_flag(edge->inlined));
    return table;
}
