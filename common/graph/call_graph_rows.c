/* A call graph as tables. */
#include "common/graph/call_graph.h"
#include "common/query/stitched.h"
#include "common/query/value_cells.h"

struct graph_node_row {
    struct number_cell node;
    const char *function;
    const char *module;
    const char *file;
    struct number_cell line;
    struct number_cell self_samples;
    struct real_cell self_pct;
    struct number_cell total_samples;
    struct real_cell total_pct;
    struct number_cell self_ns;
    struct number_cell total_ns;
    struct value_cells values;
    struct real_cell stitched_pct;
};

struct table *call_graph_node_rows(const struct function_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(graph_node_row, node, COLUMN_ID),
        DATA_COLUMN(graph_node_row, function, COLUMN_FUNCTION),
        DATA_COLUMN(graph_node_row, module, COLUMN_TEXT),
        DATA_COLUMN(graph_node_row, file, COLUMN_PATH),
        DATA_COLUMN(graph_node_row, line, COLUMN_ID),
        DATA_COLUMN(graph_node_row, self_samples, COLUMN_COUNT),
        DATA_COLUMN(graph_node_row, self_pct, COLUMN_PERCENT),
        DATA_COLUMN(graph_node_row, total_samples, COLUMN_COUNT),
        DATA_COLUMN(graph_node_row, total_pct, COLUMN_PERCENT),
        DATA_COLUMN(graph_node_row, self_ns, COLUMN_DURATION),
        DATA_COLUMN(graph_node_row, total_ns, COLUMN_DURATION),
    };
    const struct profile *profile = graph->profile;
    const struct stack_costs *costs = &graph->costs;
    struct table *table = TABLE_CREATE(arena, columns);
    TABLE_ADD_VALUES(table, graph_node_row, values, costs->measure);
    TABLE_ADD_STITCHED(table, graph_node_row);
    AUTO_COSTS struct stack_costs part;
    stitched_costs_collect(&part, graph->query, costs);
    AUTO_FREE struct tally *stitched = tally_by_function(profile, &part);
    VECTOR_EACH (node, &graph->nodes) {
        const struct function *function = &profile->functions.items[node->function];
        const struct tally tally = node->tally;
        TABLE_ADD(
            table, graph_node_row, .node = number_cell(table->row_count + 1),
            .function = function->name, .module = profile->modules.items[function->module].name,
            .file = profile->files.items[function->file].path, .line = nonzero_cell(function->line),
            .self_samples = number_cell(cost_samples(costs, tally.self)),
            .self_pct = real_cell(cost_pct(costs, tally.self)),
            .total_samples = number_cell(cost_samples(costs, tally.total)),
            .total_pct = real_cell(cost_pct(costs, tally.total)),
            .self_ns = number_cell(cost_ns(costs, tally.self)),
            .total_ns = number_cell(cost_ns(costs, tally.total)),
            .values = value_cells(tally.self, tally.total),
            .stitched_pct = real_cell(cost_pct(costs, stitched[node->function].total)));
    }
    return table;
}

struct graph_edge_row {
    struct number_cell caller;
    struct number_cell callee;
    struct number_cell total_samples;
    struct real_cell total_pct;
    struct flag_cell indirect;
    struct flag_cell inlined;
    struct number_cell total_value;
};

struct table *call_graph_edge_rows(const struct function_graph *graph, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(graph_edge_row, caller, COLUMN_ID),
        DATA_COLUMN(graph_edge_row, callee, COLUMN_ID),
        DATA_COLUMN(graph_edge_row, total_samples, COLUMN_COUNT),
        DATA_COLUMN(graph_edge_row, total_pct, COLUMN_PERCENT),
        DATA_COLUMN(graph_edge_row, indirect, COLUMN_FLAG),
        DATA_COLUMN(graph_edge_row, inlined, COLUMN_FLAG),
    };
    struct table *table = TABLE_CREATE(arena, columns);
    if (!graph->costs.measure->quantity->is_time)
        table_add_columns(
            table, &(struct column)DATA_COLUMN(graph_edge_row, total_value, COLUMN_COUNT), 1);
    VECTOR_EACH (edge, &graph->edges)
        TABLE_ADD(table, graph_edge_row, .caller = number_cell(edge->caller + 1),
                  .callee = number_cell(edge->callee + 1),
                  .total_samples = number_cell(cost_samples(&graph->costs, edge->cost)),
                  .total_value = number_cell(edge->cost.weight),
                  .total_pct = real_cell(cost_pct(&graph->costs, edge->cost)),
                  .indirect = flag_cell(edge->indirect), .inlined = flag_cell(edge->inlined));
    return table;
}
