#include "common/annotation/code_page.h"

#include "common/annotation/margin.h"
#include "common/base/text.h"
#include "common/code/listing_rows.h"
#include "common/render/short_name.h"

#include <inttypes.h>
#include <stdio.h>

#define CONTEXT_INSTRUCTIONS 3
#define WHOLE_BLOCK_LIMIT 16 /* a block or loop this short is shown whole if any of it is warm */
#define WHOLE_LOOP_LIMIT 48
#define TARGET_WIDTH 60
#define INSTRUCTION_WIDTH 46 /* where something stands beside it */
#define LEAST_SOURCE_WIDTH 56
#define LEAST_PLACE_WIDTH 24

enum source_layout {
    SOURCE_BETWEEN,
    SOURCE_BESIDE,
    PLACE_BESIDE
};

struct code_page {
    struct page page;
    struct margin margin;
    enum source_layout layout;
    int address_width;
    size_t indent; /* up to an instruction's text */
    const struct listing_line *last_line;
};

static void show_hot_loops(const struct listing *listing, bool *shown)
{
    const struct flow_graph *flow = &listing->flow;
    AUTO_FREE uint32_t *sizes = NEW_ARRAY(uint32_t, flow->loops.count);
    AUTO_FREE bool *warm = NEW_ARRAY(bool, flow->loops.count);
    VECTOR_EACH (block, &flow->blocks) {
        const bool is_warm = memchr(shown + block->first, true, block->count) != NULL;
        if (is_warm && block->count <= WHOLE_BLOCK_LIMIT)
            memset(shown + block->first, true, block->count);
        if (block->loop != NO_INDEX) {
            sizes[block->loop] += block->count;
            warm[block->loop] |= is_warm;
        }
    }
    VECTOR_EACH (block, &flow->blocks)
        if (block->loop != NO_INDEX && warm[block->loop] && sizes[block->loop] <= WHOLE_LOOP_LIMIT)
            memset(shown + block->first, true, block->count);
}

/* By instruction, for the caller to free. */
static bool *choose_instructions(const struct page *page)
{
    const struct listing *listing = page->listing;
    bool *shown = NEW_ARRAY(bool, listing->instructions.count);
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        shown[i] = page_is_warm(page, &listing->instruction_costs[i]);
    show_hot_loops(listing, shown);
    page_unfold(page, shown, listing->instructions.count, CONTEXT_INSTRUCTIONS);
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        shown[i] &= listing_has_instruction(listing, i);
    return shown;
}

/* "[inlined dot at line 20]": the innermost function, and the line of ours that leads to it. */
static void append_inlining(struct buffer *text, const struct page *page, struct origin origin)
{
    if (origin.count < 2)
        return;
    buffer_append_string(text, "  [inlined ");
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, origin_line(page->listing, origin, 0)->function);
    const char *scope_end = strrchr(buffer_string(&bare), ':'); /* the file stands for the scope */
    short_name_append(text, scope_end ? scope_end + 1 : buffer_string(&bare), 36);
    buffer_append_string(text, " at ");
    const struct listing_line *call = origin_line(page->listing, origin, origin.count - 1);
    if (call->number && call->file == page->listing->file)
        buffer_printf(text, "line %" PRIu32, call->number);
    else
        page_append_place(text, page, call);
    buffer_append_byte(text, ']');
}

static void print_origin(const struct code_page *code, struct origin origin, size_t used)
{
    const struct listing_line *line = origin_line(code->page.listing, origin, 0);
    AUTO_BUFFER struct buffer text = {0};
    page_append_place(&text, &code->page, line);
    const char *source = page_bare_text(&code->page, line);
    if (*source)
        buffer_printf(&text, "  %s", source);
    append_inlining(&text, &code->page, origin);
    page_rest(&code->page, code->layout == PLACE_BESIDE ? STYLE_DIM : STYLE_ACCENT,
              buffer_string(&text), used);
}

/* Everything before the text of a line that is not an instruction's. */
static void print_lead_in(const struct code_page *code, uint32_t next_instruction)
{
    buffer_append_repeated(&code->page.output->buffer, " ",
                           code->indent - margin_width(&code->margin));
    margin_print_before(&code->margin, code->page.output, next_instruction);
}

static void print_instruction(struct code_page *code, uint32_t index)
{
    const struct page *page = &code->page;
    const struct instruction *instruction = &page->listing->instructions.items[index];
    const struct code_cost *cost = &page->listing->instruction_costs[index];
    const struct origin origin = page->listing->origins.items[index];
    const struct listing_line *line = origin_line(page->listing, origin, 0);
    const bool new_line = line != code->last_line && (line->number || origin.count > 1 ||
                                                      (code->last_line && code->last_line->number));
    code->last_line = line;
    if (new_line && code->layout == SOURCE_BETWEEN) {
        print_lead_in(code, index);
        print_origin(code, origin, code->indent);
    }

    if (!instruction->target_is_own)
        screen_note_function(page->output, (struct named_function){instruction->target_name});
    page_costs(page, cost);
    if (listing_address(page->listing, index) == NOT_MEASURED)
        screen_print(page->output, STYLE_DIM, "%*s  ", code->address_width, "-");
    else
        screen_print(page->output, STYLE_DIM, "%*" PRIx64 "  ", code->address_width,
                     instruction->address);
    margin_print(&code->margin, page->output, index);
    AUTO_BUFFER struct buffer text = {0};
    if (code->layout == SOURCE_BETWEEN)
        buffer_append_string(&text, "    ");
    instruction_append(&text, instruction, TARGET_WIDTH);
    if (!instruction->text)
        buffer_append_string(&text, "(no code)");
    const struct data_note *data = instruction_data(page->listing, index);
    if (data)
        buffer_printf(&text, "  ← %s", data->text);
    if (!new_line || code->layout == SOURCE_BETWEEN) {
        page_rest(page, page_style(page, cost), buffer_string(&text), code->indent);
        return;
    }
    const size_t width = MAX(text_width(buffer_string(&text)) + 2, INSTRUCTION_WIDTH);
    screen_field(page->output, page_style(page, cost), buffer_string(&text), width);
    print_origin(code, origin, code->indent + width);
}

static void print_symbol_heading(const struct page *page, const struct listing_symbol *symbol)
{
    const struct listing *listing = page->listing;
    AUTO_BUFFER struct buffer text = {0};
    const bool own = symbol->function == listing->function;
    buffer_append_string(&text, own ? "" : "Inlined into ");
    short_name_append(&text, listing->profile->functions.items[symbol->function].name, 60);
    const char *suffix = symbol->part ? strchr(symbol->part->symbol, '.') : NULL;
    if (suffix && !strstr(listing->profile->functions.items[symbol->function].name, suffix))
        buffer_printf(&text, " [%s]", suffix);
    screen_end_line(page->output);
    page_cost_headings(page);
    page_rest(page, STYLE_BOLD, buffer_string(&text), page->cost_width);
}

/* Returns whether anything was folded. */
static bool print_range(struct code_page *code, const struct code_range *range, const bool *shown)
{
    const struct listing *listing = code->page.listing;
    const uint32_t end = range->first + range->count;
    bool folded = false, started = false;
    for (uint32_t i = range->first; i < end;) {
        const uint32_t first = i;
        struct code_cost cost = {0};
        size_t cold = 0;
        for (; i < end && !shown[i]; i++) {
            code_cost_add(&cost, &listing->instruction_costs[i]);
            cold += listing_has_instruction(listing, i);
        }
        if (cold || (i > first && started && i < end)) {
            print_lead_in(code, first);
            if (cold)
                page_fold(&code->page, cold, "instruction", &cost);
            else
                page_rest(&code->page, STYLE_DIM, "⋯", code->indent);
        }
        if (cold || !started)
            code->last_line = NULL;
        folded |= cold != 0;
        started = true;
        if (i < end)
            print_instruction(code, i++);
    }
    return folded;
}

static void lay_out(struct code_page *code)
{
    const struct listing *listing = code->page.listing;
    uint64_t highest = 0;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        page_fit_bars(&code->page, &listing->instruction_costs[i]);
        highest = MAX(highest, listing->instructions.items[i].address);
    }
    code->address_width = snprintf(NULL, 0, "%" PRIx64, highest);
    code->indent =
        code->page.cost_width + (size_t)code->address_width + 2 + margin_width(&code->margin);
    const size_t width = code->page.output->width, beside = code->indent + INSTRUCTION_WIDTH;
    if (listing->files.items[listing->file].source.text.line_count)
        code->layout = width >= beside + LEAST_SOURCE_WIDTH ? SOURCE_BESIDE : SOURCE_BETWEEN;
    else if (listing->has_lines && width && width < beside + LEAST_PLACE_WIDTH)
        code->layout = SOURCE_BETWEEN;
    else
        code->layout = PLACE_BESIDE;
}

void code_page_print(struct page page)
{
    const struct listing *listing = page.listing;
    AUTO_FREE bool *shown = choose_instructions(&page);
    struct code_page code = {page};
    margin_init(&code.margin, listing, shown);
    lay_out(&code);

    bool folded = false;
    for (size_t i = 0; i < listing->ranges.count; i++) {
        const struct code_range *range = &listing->ranges.items[i];
        const bool own = listing->symbols.items[i].function == listing->function;
        if (!range->count)
            continue;
        if (!own && !memchr(shown + range->first, true, range->count)) {
            folded = true;
            continue;
        }
        print_symbol_heading(&page, &listing->symbols.items[i]);
        folded |= print_range(&code, range, shown);
    }
    page_notes(&page, folded);
    margin_deinit(&code.margin);
}
