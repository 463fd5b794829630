/* Which functions the page has code for, and that code. */
#include "common/base/text.h"
#include "common/code/function_search.h"
#include "common/code/listing_rows.h"
#include "common/code/listing_warnings.h"
#include "common/graph/block_graph.h"
#include "report/html/page.h"

#include <inttypes.h>

#define LEAST_SELF_PCT 0.2
#define BLAMED_ROWS 3
/* A longer function keeps only the instructions of those blocks in which something was measured. */
#define WHOLE_INSTRUCTIONS 600

struct chooser {
    struct html_page *page;
    const struct measures *measures;
    struct table *listings;
    bool *tried; /* by function */
};

static bool is_warm(const struct listing *listing, uint64_t number)
{
    const struct code_cost *cost = &listing->block_costs[number - 1];
    return cost->total.samples || listing_heat_pct(listing, cost) > 0;
}

/* Returns how many rows it dropped. */
static size_t drop_cold_blocks(struct table *rows, const struct listing *listing)
{
    const size_t all_rows = rows->row_count;
    size_t count = 0;
    for (size_t row = 0; row < all_rows; row++)
        if (is_warm(listing, table_get(rows, row, "block").number))
            rows->rows[count++] = rows->rows[row];
    rows->row_count = count;
    return all_rows - count;
}

static void add_code(struct html_page *page, const struct listing *listing, struct document *part)
{
    struct table *instructions = listing_instruction_rows(listing, &part->arena);
    struct table *blocks = listing_block_rows(listing, &part->arena);
    if (instructions->row_count > WHOLE_INSTRUCTIONS) {
        part->omitted_rows = drop_cold_blocks(instructions, listing);
        drop_cold_blocks(blocks, listing);
    }
    document_set(part, "instructions", COLUMN_TABLE, value_table(instructions));
    document_set(part, "blocks", COLUMN_TABLE, value_table(blocks));

    const char *id = arena_format(&page->data.arena, "blocks-%" PRIu32 "-", listing->function);
    block_graph_append_dot(&page->dot, listing, BLOCK_GRAPH_NODES, id);
    vector_push(&page->graph_ids, id);
    document_set(part, "graph", COLUMN_TEXT, value_text(id));
}

static bool has_room(const struct chooser *chooser)
{
    return chooser->listings->row_count < chooser->page->options->listing_limit;
}

static void add_listing(struct chooser *chooser, uint64_t function)
{
    if (!has_room(chooser) || function < FUNCTION_FIRST_REAL || chooser->tried[function])
        return;
    chooser->tried[function] = true;
    struct html_page *page = chooser->page;
    struct listing_options options = page->options->listing;
    options.read_source = options.disassemble = options.source.strict = true;
    AUTO_LISTING struct listing listing = {0};
    AUTO_ERROR struct error *error =
        listing_build(&listing, chooser->measures, (uint32_t)function, &options);
    if (error)
        document_warn(&page->data, "code-missing", "%s", error->message);
    if (error || (!listing.has_code && !listing.has_lines))
        return;

    struct document *part = document_add_part(&page->data);
    document_init(part, "listing");
    listing_describe(&listing, part);
    listing_warn(&listing, &options, part);
    document_set(part, "id", COLUMN_ID, value_number(function));
    part->rows = listing_source_rows(&listing, &part->arena);
    if (listing.has_code)
        add_code(page, &listing, part);
    TABLE_ROW(chooser->listings, value_table(section_of(part, NULL)));
}

static void add_named(struct chooser *chooser, const struct table *rows, size_t row_limit)
{
    for (size_t row = 0; rows && row < MIN(rows->row_count, row_limit); row++) {
        const struct value name = table_get(rows, row, "function");
        if (!name.present || !has_room(chooser))
            continue;
        AUTO_VECTOR match_vector matches = {0};
        AUTO_ERROR struct error *error = function_search(chooser->measures, name.text, &matches);
        const struct function *functions = chooser->page->profile->functions.items;
        if (!error && string_equal(functions[matches.items[0].function].name, name.text))
            add_listing(chooser, matches.items[0].function);
    }
}

static void add_blamed(struct chooser *chooser)
{
    const struct html_page *page = chooser->page;
    add_named(chooser, page_rows(page, "advice"), SIZE_MAX);
    add_named(chooser, page_rows(page, "branch_functions"), BLAMED_ROWS);
    const struct table *locks = page_rows(page, "locks");
    for (size_t row = 0; locks && row < MIN(locks->row_count, BLAMED_ROWS); row++) {
        add_named(chooser, table_get(locks, row, "waiters").table, 1);
        add_named(chooser, table_get(locks, row, "holders").table, 1);
    }
}

/* In turn the hottest symbol and the top row of the function table, which may be inlined code. */
static void add_hottest(struct chooser *chooser, const match_vector *symbols, size_t rank_limit)
{
    const struct table *rows = page_rows(chooser->page, "functions");
    for (size_t rank = 0; rank < rank_limit && rank < symbols->count; rank++) {
        const struct function_match *symbol = &symbols->items[rank];
        if (cost_pct(&chooser->measures->cpu, symbol->self) >= LEAST_SELF_PCT)
            add_listing(chooser, symbol->function);
        if (rows && rank < rows->row_count &&
            table_get(rows, rank, "self_pct").real >= LEAST_SELF_PCT)
            add_listing(chooser, table_get(rows, rank, "id").number);
    }
}

void page_add_listings(struct html_page *page)
{
    struct table *listings = table_create_list(&page->data.arena, COLUMN_OBJECT);
    document_set(&page->data, "listings", COLUMN_LIST,
                 (struct value){.present = true, .table = listings});
    document_set(&page->data, "listing_limit", COLUMN_COUNT,
                 value_number(page->options->listing_limit));
    AUTO_MEASURES struct measures measures;
    AUTO_ERROR struct error *error = measures_collect(&measures, page->profile);
    if (error)
        return;
    AUTO_FREE bool *tried = NEW_ARRAY(bool, page->profile->functions.count);
    struct chooser chooser = {page, &measures, listings, tried};
    AUTO_VECTOR match_vector symbols = {0};
    functions_by_heat(&measures, &symbols);
    add_hottest(&chooser, &symbols, 1);
    add_blamed(&chooser);
    add_hottest(&chooser, &symbols, SIZE_MAX);
}
