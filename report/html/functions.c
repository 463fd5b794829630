/* The function table's links to the profile, and who calls whom. */
#include "common/graph/call_graph.h"
#include "report/html/page.h"

#define FUNCTION_LIMIT 3000
#define CALL_LIMIT 12000

/* A row has the very strings of its function, so their addresses tell which it is. */
struct identity {
    const char *name, *module, *file;
    uint64_t line;
};

static uint64_t identity_hash(struct identity identity)
{
    return hash_bytes(&identity, sizeof(identity));
}

static void add_ids(struct table *rows, const struct profile *profile)
{
    CLEANUP(id_map_deinit) struct id_map numbers = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        const struct identity identity = {
            function->name,
            function->module ? profile->modules.items[function->module].name : NULL,
            profile->files.items[function->file].path,
            function->line,
        };
        id_map_intern(&numbers, identity_hash(identity), id + 1);
    }
    const size_t column = table_add_column(rows, (struct column){"id", NULL, COLUMN_ID});
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct value line = table_get(rows, row, "line");
        const struct identity identity = {
            table_get(rows, row, "function").text,
            table_get(rows, row, "module").text,
            table_get(rows, row, "file").text,
            line.present ? line.number : 0,
        };
        const uint32_t number = id_map_get(&numbers, identity_hash(identity));
        rows->rows[row][column] = value_number(number ? number - 1 : NOT_MEASURED);
    }
}

/* Those with the largest totals stay, so that every caller of a hot function has a row. */
static void keep_largest(struct table *rows, const struct function_graph *graph, bool *kept)
{
    for (size_t node = 0; node < MIN(graph->nodes.count, FUNCTION_LIMIT); node++)
        kept[graph->nodes.items[node].function] = true;
    size_t count = 0;
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct value id = table_get(rows, row, "id");
        if (id.present && kept[id.number])
            rows->rows[count++] = rows->rows[row];
    }
    rows->row_count = count;
}

static struct table *call_rows(const struct function_graph *graph, const bool *kept,
                               struct arena *arena)
{
    static const struct column columns[] = {
        {"caller", NULL, COLUMN_ID},
        {"callee", NULL, COLUMN_ID},
        {"total_pct", NULL, COLUMN_PERCENT},
        {"inlined", NULL, COLUMN_FLAG},
    };
    struct table *calls = TABLE_CREATE(arena, columns);
    VECTOR_EACH (edge, &graph->edges) {
        const uint32_t caller = graph->nodes.items[edge->caller].function;
        const uint32_t callee = graph->nodes.items[edge->callee].function;
        if (kept[caller] && kept[callee] && calls->row_count < CALL_LIMIT)
            TABLE_ROW(calls, value_number(caller), value_number(callee),
                      value_real(cost_pct(&graph->costs, edge->cost)), value_flag(edge->inlined));
    }
    return calls;
}

void page_add_calls(struct html_page *page)
{
    struct table *rows = page_rows(page, "functions");
    if (!rows)
        return;
    add_ids(rows, page->profile);
    const struct call_graph_options unpruned = {0};
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    /* Without CPU samples the graph stays empty. */
    error_destroy(call_graph_build(&graph, page->profile, WEIGHT_CPU, &unpruned));
    AUTO_FREE bool *kept = NEW_ARRAY(bool, page->profile->functions.count);
    const size_t all_rows = rows->row_count;
    keep_largest(rows, &graph, kept);

    struct document *data = &page->data;
    const struct table *calls = call_rows(&graph, kept, &data->arena);
    document_set(data, "calls", COLUMN_TABLE, value_table(calls));
    document_set(data, "omitted_functions", COLUMN_COUNT, value_number(all_rows - rows->row_count));
    document_set(data, "omitted_calls", COLUMN_COUNT,
                 value_number(graph.edges.count - calls->row_count));
}
