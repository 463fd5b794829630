/* The function table's links to the profile, and who calls whom. */
#include "common/graph/call_graph.h"
#include "report/html/page.h"
#include "report/views/hotspots.h"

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
    static const struct column columns[] = {DATA_COLUMN(hotspot_row, id, COLUMN_ID)};
    TABLE_ADD_COLUMNS(rows, columns);
    for (size_t i = 0; i < rows->row_count; i++) {
        struct hotspot_row *row = TABLE_AT(rows, hotspot_row, i);
        const struct identity identity = {row->function, row->module, row->file,
                                          cell_known(row->line) ? cell_number(row->line) : 0};
        const uint32_t number = id_map_get(&numbers, identity_hash(identity));
        row->id = number_cell(number ? number - 1 : NOT_MEASURED);
    }
}

/* Those with the largest totals stay, so that every caller of a hot function has a row. */
static void keep_largest(struct table *rows, const struct function_graph *graph, bool *kept)
{
    for (size_t node = 0; node < MIN(graph->nodes.count, FUNCTION_LIMIT); node++)
        kept[graph->nodes.items[node].function] = true;
    size_t count = 0;
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct number_cell id = TABLE_AT(rows, hotspot_row, row)->id;
        if (cell_known(id) && kept[cell_number(id)])
            rows->rows[count++] = rows->rows[row];
    }
    rows->row_count = count;
}

struct call_row {
    struct number_cell caller;
    struct number_cell callee;
    struct real_cell total_pct;
    struct flag_cell inlined;
};

static struct table *call_rows(const struct function_graph *graph, const bool *kept,
                               struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(call_row, caller, COLUMN_ID),
        DATA_COLUMN(call_row, callee, COLUMN_ID),
        DATA_COLUMN(call_row, total_pct, COLUMN_PERCENT),
        DATA_COLUMN(call_row, inlined, COLUMN_FLAG),
    };
    struct table *calls = TABLE_CREATE(arena, columns);
    VECTOR_EACH (edge, &graph->edges) {
        const uint32_t caller = graph->nodes.items[edge->caller].function;
        const uint32_t callee = graph->nodes.items[edge->callee].function;
        if (kept[caller] && kept[callee] && calls->row_count < CALL_LIMIT)
            TABLE_ADD(calls, call_row, .caller = number_cell(caller), .callee = number_cell(callee),
                      .total_pct = real_cell(cost_pct(&graph->costs, edge->cost)),
                      .inlined = flag_cell(edge->inlined));
    }
    return calls;
}

static const struct column member_columns[] = {
    DATA_COLUMN(page_members, calls, COLUMN_TABLE),
    DATA_COLUMN(page_members, omitted_functions, COLUMN_COUNT),
    DATA_COLUMN(page_members, omitted_calls, COLUMN_COUNT),
};

void page_add_calls(struct html_page *page)
{
    struct table *rows = section_rows(page->members->functions);
    if (!rows)
        return;
    add_ids(rows, page->profile);
    const struct call_graph_options unpruned = {0};
    AUTO_CALL_GRAPH struct function_graph graph = {0};
    /* Without CPU samples the graph stays empty. */
    error_destroy(call_graph_build(&graph, page->query, &unpruned));
    AUTO_FREE bool *kept = NEW_ARRAY(bool, page->profile->functions.count);
    const size_t all_rows = rows->row_count;
    keep_largest(rows, &graph, kept);

    struct document *data = &page->data;
    const struct table *calls = call_rows(&graph, kept, &data->arena);
    struct page_members *members = DOCUMENT_MEMBERS(data, page_members, member_columns);
    members->calls = calls;
    members->omitted_functions = number_cell(all_rows - rows->row_count);
    members->omitted_calls = number_cell(graph.edges.count - calls->row_count);
}
