/* The blocks view. */
#include "annotate/views.h"
#include "common/annotation/page.h"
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

struct block_line {
    struct number_cell block;
    struct number_cell start;
    struct real_cell total_pct;
    struct real_cell self_pct;
    struct real_cell function_pct;
    struct number_cell wait_ns;
    struct number_cell mispredicted;
    struct number_cell loop_depth;
    struct number_cell scalar;
    struct number_cell vector;
    struct number_cell atomic;
    const char *successors;
    const char *lines;
};

static const struct column columns[] = {
    SCREEN_COLUMN(block_line, block, "block", COLUMN_ID),
    SCREEN_COLUMN(block_line, start, "start", COLUMN_ADDRESS),
    SCREEN_COLUMN(block_line, total_pct, "total", COLUMN_PERCENT),
    SCREEN_COLUMN(block_line, self_pct, "self", COLUMN_PERCENT),
    SCREEN_COLUMN(block_line, function_pct, "", COLUMN_BAR),
    SCREEN_COLUMN(block_line, wait_ns, "wait", COLUMN_DURATION),
    SCREEN_COLUMN(block_line, mispredicted, "mispredicts", COLUMN_COUNT),
    SCREEN_COLUMN(block_line, loop_depth, "loop", COLUMN_COUNT),
    SCREEN_COLUMN(block_line, scalar, "scalar", COLUMN_COUNT),
    SCREEN_COLUMN(block_line, vector, "vector", COLUMN_COUNT),
    SCREEN_COLUMN(block_line, atomic, "atomic", COLUMN_COUNT),
    SCREEN_COLUMN(block_line, successors, "successors", COLUMN_TEXT),
    SCREEN_COLUMN(block_line, lines, "lines", COLUMN_TEXT),
};

static void add_row(struct table *table, const struct page *page, uint32_t index)
{
    const struct listing *listing = page->listing;
    const struct block *block = &listing->flow.blocks.items[index];
    const struct instruction *first = &listing->instructions.items[block->first];
    const struct code_cost *cost = &listing->block_costs[index];
    const struct stack_costs *cpu = &listing->charges->sampled;
    const uint64_t unknown = first->text ? 0 : NOT_MEASURED;
    AUTO_BUFFER struct buffer lines = {0};
    block_lines_append(&lines, listing, index);
    TABLE_ADD(table, block_line, .block = number_cell(block_number(index)),
              .start = number_cell(listing_address(listing, block->first)),
              .total_pct = real_cell(page->has_total ? cost_pct(cpu, cost->total) : NAN),
              .self_pct = real_cell(cost_pct(cpu, cost->self)),
              .function_pct = real_cell(listing_self_pct(listing, cost)),
              .wait_ns = number_cell(page->has_wait ? cost->wait_ns : NOT_MEASURED),
              .mispredicted =
                  number_cell(page->has_mispredicts ? cost->mispredicted : NOT_MEASURED),
              .loop_depth = number_cell(MAX(unknown, block_loop_depth(&listing->flow, index))),
              .scalar = number_cell(MAX(unknown, block->mix.scalar)),
              .vector = number_cell(MAX(unknown, block->mix.vector)),
              .atomic = number_cell(MAX(unknown, block->mix.atomic)),
              .successors = describe_successors(listing, block, table->arena),
              .lines = lines.size ? arena_string(table->arena, buffer_string(&lines)) : NULL);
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
        TABLE_HIDE(table, block_line, start);
        TABLE_HIDE(table, block_line, scalar);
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
