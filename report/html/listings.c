/* Which functions the page has code for, and that code. */
#include "common/base/text.h"
#include "common/code/function_search.h"
#include "common/code/listing_rows.h"
#include "common/code/listing_warnings.h"
#include "common/graph/block_graph.h"
#include "report/html/page.h"
#include "report/views/advice_rows.h"
#include "report/views/branches.h"
#include "report/views/locks_rows.h"
#include "report/views/views.h"

#include <inttypes.h>

#define LEAST_SELF_PCT 0.2
#define BLAMED_ROWS 3
/* A longer function keeps only the instructions of those blocks in which something was measured. */
#define WHOLE_INSTRUCTIONS 600

struct chooser {
    struct html_page *page;
    const struct charges *charges;
    struct table *listings;
    bool *tried; /* by function */
};

static bool is_warm(const struct listing *listing, uint64_t number)
{
    const struct code_cost *cost = &listing->block_costs[number - 1];
    return cost->total.samples || listing_heat_pct(listing, cost) > 0;
}

/* Returns how many rows it dropped. */
static size_t drop_cold_blocks(struct table *rows, const struct column *block,
                               const struct listing *listing)
{
    const size_t all_rows = rows->row_count;
    size_t count = 0;
    for (size_t row = 0; row < all_rows; row++)
        if (is_warm(listing, column_value(block, rows->rows[row]).number))
            rows->rows[count++] = rows->rows[row];
    rows->row_count = count;
    return all_rows - count;
}

struct listing_members {
    struct listing_facts facts;
    struct number_cell id;
    const struct table *instructions;
    const struct table *blocks;
    const char *graph;
};

static const struct column listing_columns[] = {
    LISTING_COLUMNS(listing_members, facts.),
    DATA_COLUMN(listing_members, id, COLUMN_ID),
};
static const struct column code_columns[] = {
    DATA_COLUMN(listing_members, instructions, COLUMN_TABLE),
    DATA_COLUMN(listing_members, blocks, COLUMN_TABLE),
    DATA_COLUMN(listing_members, graph, COLUMN_TEXT),
};

static void add_code(struct html_page *page, const struct listing *listing, struct document *part)
{
    struct table *instructions = listing_instruction_rows(listing, &part->arena);
    struct table *blocks = listing_block_rows(listing, &part->arena);
    if (instructions->row_count > WHOLE_INSTRUCTIONS) {
        part->omitted_rows = drop_cold_blocks(
            instructions, TABLE_COLUMN(instructions, instruction_row, block), listing);
        drop_cold_blocks(blocks, TABLE_COLUMN(blocks, block_row, block), listing);
    }
    struct listing_members *members = DOCUMENT_MEMBERS(part, listing_members, code_columns);
    members->instructions = instructions;
    members->blocks = blocks;

    const char *id = arena_format(&page->data.arena, "blocks-%" PRIu32 "-", listing->function);
    block_graph_append_dot(&page->dot, listing, BLOCK_GRAPH_NODES, id);
    vector_push(&page->graph_ids, id);
    members->graph = id;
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
    const struct profile *profile = page->profile;
    const enum module_kind kind =
        profile->modules.items[profile->functions.items[function].module].kind;
    options.read_source = options.source.strict = true;
    options.disassemble = kind != MODULE_SYMBOLIC; /* nobody misses the assembly of Python */
    AUTO_LISTING struct listing listing = {0};
    AUTO_ERROR struct error *error =
        listing_build(&listing, chooser->charges, (uint32_t)function, &options);
    if (error)
        document_warn(&page->data, "code-missing", "%s", error->message);
    if (error || (!listing.has_code && !listing.has_lines))
        return;

    struct document *part = document_add_part(&page->data);
    document_init(part, "listing");
    *DOCUMENT_MEMBERS(part, listing_members, listing_columns) = (struct listing_members){
        .facts = listing_facts(&listing, &part->arena), .id = number_cell(function)};
    TABLE_ADD_VALUES(part->members, listing_members, facts.cost.values, page->query->sampled);
    listing_warn(&listing, &options, part);
    part->rows = listing_source_rows(&listing, &part->arena);
    if (listing.has_code)
        add_code(page, &listing, part);
    TABLE_ADD(chooser->listings, table_item, .table = section_of(part, NULL, NULL));
}

static void add_named(struct chooser *chooser, const char *name)
{
    if (!name || !has_room(chooser))
        return;
    AUTO_VECTOR match_vector matches = {0};
    AUTO_ERROR struct error *error = function_search(chooser->charges, name, &matches);
    const struct function *functions = chooser->page->profile->functions.items;
    if (!error && string_equal(functions[matches.items[0].function].name, name))
        add_listing(chooser, matches.items[0].function);
}

static void add_first_party(struct chooser *chooser, const struct table *parties)
{
    if (parties->row_count)
        add_named(chooser, TABLE_AT(parties, lock_party_row, 0)->site.function);
}

static void add_blamed(struct chooser *chooser)
{
    const struct html_page *page = chooser->page;
    const struct table *advice = page_rows(page, &advice_view, NULL);
    for (size_t row = 0; advice && row < advice->row_count; row++)
        add_named(chooser, TABLE_AT(advice, advice_row, row)->function);
    const struct table *branches = page_rows(page, &branches_view, "function");
    for (size_t row = 0; branches && row < MIN(branches->row_count, BLAMED_ROWS); row++)
        add_named(chooser, TABLE_AT(branches, branch_row, row)->function);
    const struct table *locks = page_rows(page, &locks_view, "group");
    for (size_t row = 0; locks && row < MIN(locks->row_count, BLAMED_ROWS); row++) {
        add_first_party(chooser, TABLE_AT(locks, lock_row, row)->waiters);
        add_first_party(chooser, TABLE_AT(locks, lock_row, row)->holders);
    }
}

static int compare_selves(const void *left, const void *right, void *tallies)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct tally *of = tallies;
    return COMPARE(of[b].self.weight, of[a].self.weight) ?: COMPARE(a, b);
}

/* As the function table has them, with inlined code by itself. */
static void rank_functions(const struct chooser *chooser, u32_vector *ranking)
{
    const struct profile *profile = chooser->page->profile;
    const struct stack_costs *costs = &chooser->charges->sampled;
    AUTO_FREE struct tally *tallies = tally_by_function(profile, costs);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (cost_pct(costs, tallies[i].self) >= LEAST_SELF_PCT)
            vector_push(ranking, i);
    if (ranking->count)
        qsort_r(ranking->items, ranking->count, sizeof(uint32_t), compare_selves, tallies);
}

/* In turn the hottest symbol and the top row of the function table. */
static void add_hottest(struct chooser *chooser, const match_vector *symbols,
                        const u32_vector *functions, size_t rank_limit)
{
    for (size_t rank = 0; rank < rank_limit && rank < symbols->count; rank++) {
        const struct function_match *symbol = &symbols->items[rank];
        if (cost_pct(&chooser->charges->sampled, symbol->self) >= LEAST_SELF_PCT)
            add_listing(chooser, symbol->function);
        if (rank < functions->count)
            add_listing(chooser, functions->items[rank]);
    }
}

static const struct column member_columns[] = {
    DATA_COLUMN(page_members, listings, COLUMN_LIST),
    DATA_COLUMN(page_members, listing_limit, COLUMN_COUNT),
};

void page_add_listings(struct html_page *page)
{
    struct table *listings = LIST_CREATE(&page->data.arena, table_item, table, COLUMN_OBJECT);
    struct page_members *members = DOCUMENT_MEMBERS(&page->data, page_members, member_columns);
    members->listings = listings;
    members->listing_limit = number_cell(page->options->listing_limit);
    AUTO_CHARGES struct charges charges;
    AUTO_ERROR struct error *error = charges_collect(&charges, page->query);
    if (error)
        return;
    data_notes_init(&charges.data, page->query);
    AUTO_FREE bool *tried = NEW_ARRAY(bool, page->profile->functions.count);
    struct chooser chooser = {page, &charges, listings, tried};
    AUTO_VECTOR match_vector symbols = {0};
    functions_by_heat(&charges, &symbols);
    AUTO_VECTOR u32_vector functions = {0};
    rank_functions(&chooser, &functions);
    add_hottest(&chooser, &symbols, &functions, 1);
    add_blamed(&chooser);
    add_hottest(&chooser, &symbols, &functions, SIZE_MAX);
}
