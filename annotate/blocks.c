/* The blocks view. */
#include "annotate/page.h"
#include "annotate/views.h"
#include "common/code/listing_rows.h"

#include <inttypes.h>

#define UNFOLDED_BLOCKS 40
#define NARROW_WIDTH 100

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, NEEDS_CODE, document));
    document->rows = listing_block_rows(&subject.listing, &document->arena);
    return NULL;
}

static const char *describe_successors(const struct listing *listing, const struct block *block,
                                       struct arena *arena)
{
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t i = 0; i < block->edge_count; i++)
        buffer_printf(&text, "%s%" PRIu32 "%s", i ? ", " : "", block_number(block->edges[i].to),
                      block->edges[i].back ? " (back)" : "");
    if (!block->edge_count || block->exit == EXIT_TAIL_CALL || block->exit == EXIT_OTHER_PART)
        buffer_printf(&text, "%s%s", text.size ? ", " : "", block_exit_name(block->exit));
    if (listing->instructions.items[block->first + block->count - 1].flow == FLOW_INDIRECT_JUMP)
        buffer_append_string(&text, " (indirect)");
    return arena_string(arena, buffer_string(&text));
}

static const struct column columns[] = {
    {NULL, "block", COLUMN_ID},
    {"start", "start", COLUMN_ADDRESS},
    {NULL, "total", COLUMN_PERCENT},
    {NULL, "self", COLUMN_PERCENT},
    {NULL, "", COLUMN_BAR},
    {NULL, "wait", COLUMN_DURATION},
    {NULL, "mispredicts", COLUMN_COUNT},
    {NULL, "loop", COLUMN_COUNT},
    {"scalar", "scalar", COLUMN_COUNT},
    {NULL, "vector", COLUMN_COUNT},
    {NULL, "atomic", COLUMN_COUNT},
    {NULL, "successors", COLUMN_TEXT},
    {NULL, "lines", COLUMN_TEXT},
};

static void add_row(struct table *table, const struct page *page, uint32_t index)
{
    const struct listing *listing = page->listing;
    const struct block *block = &listing->flow.blocks.items[index];
    const struct instruction *first = &listing->instructions.items[block->first];
    const struct code_cost *cost = &listing->block_costs[index];
    const struct stack_costs *cpu = &listing->measures->cpu;
    const uint64_t unknown = first->text ? 0 : NOT_MEASURED;
    AUTO_BUFFER struct buffer lines = {0};
    block_lines_append(&lines, listing, index);
    TABLE_ROW(table, value_number(block_number(index)), value_number(first->address),
              value_real(page->has_total ? cost_pct(cpu, cost->total) : NAN),
              value_real(cost_pct(cpu, cost->self)), value_real(listing_self_pct(listing, cost)),
              value_number(page->has_wait ? cost->wait_ns : NOT_MEASURED),
              value_number(page->has_mispredicts ? cost->mispredicted : NOT_MEASURED),
              value_number(MAX(unknown, block_loop_depth(&listing->flow, index))),
              value_number(MAX(unknown, block->mix.scalar)),
              value_number(MAX(unknown, block->mix.vector)),
              value_number(MAX(unknown, block->mix.atomic)),
              value_text(describe_successors(listing, block, table->arena)),
              value_text(lines.size ? arena_string(table->arena, buffer_string(&lines)) : NULL));
}

static struct error *write_text(const struct view_request *request, struct document *document,
                                struct output *output)
{
    TRY(page_check_output(output));
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, NEEDS_CODE, document));
    const struct listing *listing = &subject.listing;
    const struct page page = page_begin(&subject, output);
    struct table *table = TABLE_CREATE(&document->arena, columns);
    if (output->width && output->width < NARROW_WIDTH) {
        table_column(table, "start")->heading = NULL;
        table_column(table, "scalar")->heading = NULL;
    }
    const bool is_short = listing->flow.blocks.count <= UNFOLDED_BLOCKS;
    struct code_cost cold = {0};
    size_t cold_count = 0;
    for (uint32_t index = 0; index < listing->flow.blocks.count; index++) {
        const struct code_cost *cost = &listing->block_costs[index];
        if (!listing_has_block(listing, index))
            continue;
        if ((is_short || page_is_warm(&page, cost)) && table->row_count < request->row_limit) {
            add_row(table, &page, index);
        } else {
            cold_count++;
            code_cost_add(&cold, cost);
        }
    }
    page_title(&page);
    screen_end_line(output);
    screen_table(output, table, 0);
    if (cold_count)
        page_fold(&page, cold_count, "block", &cold);
    page_notes(&page, cold_count != 0);
    return NULL;
}

const struct view blocks_view = {
    .name = "blocks",
    .summary = "basic blocks, with their loops and their mix of instructions",
    SUBJECT_VIEW,
    .build = build,
    .write = write_text,
};
