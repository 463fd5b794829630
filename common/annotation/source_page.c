#include "common/annotation/source_page.h"

#include "common/code/source_sections.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define NUMBER_WIDTH 6
#define CONTEXT_LINES 2

static void print_heading(const struct page *page, const struct source_section *section)
{
    const struct listing *listing = page->listing;
    const char *path = listing_path(listing, section->file);
    AUTO_BUFFER struct buffer text = {0};
    if (section->function != listing->name) {
        short_name_append(&text, section->function, 60);
        buffer_append_string(&text, ", inlined");
        if (section->call && section->call->number) {
            buffer_append_string(&text, " at ");
            page_append_place(&text, page, section->call);
        }
        buffer_printf(&text, "%s%s", section->has_other_calls ? " and elsewhere" : "",
                      path ? ", from " : "");
    }
    buffer_append_string(&text, path ? path : "");
    const enum source_status status = listing->files.items[section->file].source.status;
    if (path && status < SOURCE_VERIFIED)
        buffer_printf(&text, " (%s)", source_status_name(status));
    screen_end_line(page->output);
    screen_note_function(page->output, (struct named_function){section->function});
    if (!text.size)
        buffer_append_string(&text, "Code without a line");
    if (section->function == listing->name)
        page_cost_headings(page);
    else
        page_costs(page, NULL);
    page_rest(page, STYLE_BOLD, buffer_string(&text), page->cost_width);
}

static void print_row(const struct page *page, uint32_t file, const struct section_row *row)
{
    const char *text = listing_text(page->listing, file, row->number);
    page_costs(page, row->cost);
    if (row->number)
        screen_print(page->output, STYLE_DIM, "%*" PRIu32 "  ", NUMBER_WIDTH, row->number);
    else
        screen_print(page->output, STYLE_DIM, "%*s  ", NUMBER_WIDTH, "?");
    page_rest(page, page_style(page, row->cost), text ? text : "",
              page->cost_width + NUMBER_WIDTH + 2);
}

/* Returns whether anything was folded. */
static bool print_section(const struct page *page, const struct source_section *section)
{
    const size_t count = section->rows.count;
    const bool has_text = page->listing->files.items[section->file].source.text.line_count;
    AUTO_FREE bool *shown = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < count; i++)
        shown[i] = page_is_warm(page, section->rows.items[i].cost);
    if (has_text) {
        shown[0] |= section->function == page->listing->name;
        page_unfold(page, shown, count, CONTEXT_LINES);
    }

    print_heading(page, section);
    bool folded = false;
    for (size_t i = 0; i < count;) {
        struct code_cost cost = {0};
        const size_t first = i;
        for (; i < count && !shown[i]; i++)
            code_cost_add(&cost, section->rows.items[i].cost);
        if (i > first && has_text) {
            buffer_append_repeated(&page->output->buffer, " ", page->cost_width + NUMBER_WIDTH - 1);
            page_fold(page, i - first, "line", &cost);
        }
        folded |= i > first && (has_text || cost.self.samples);
        if (i == first && i && has_text &&
            section->rows.items[i].number > section->rows.items[i - 1].number + 1) {
            screen_print(page->output, STYLE_DIM, "%*s⋯", (int)page->cost_width + NUMBER_WIDTH - 1,
                         "");
            screen_end_line(page->output);
        }
        if (i < count)
            print_row(page, section->file, &section->rows.items[i++]);
    }
    return folded;
}

void source_page_print(struct page page)
{
    AUTO_SECTIONS section_vector sections = {0};
    source_sections_build(&sections, page.listing);
    VECTOR_EACH (line, &page.listing->lines)
        page_fit_bars(&page, &line->cost);

    bool folded = false;
    size_t cold_count = 0;
    struct code_cost cold = {0};
    VECTOR_EACH (section, &sections) {
        const bool principal =
            section->function == page.listing->name && section->file == page.listing->file;
        if (principal || page.options->all || section->heat_pct >= page.options->fold_pct) {
            folded |= print_section(&page, section);
        } else {
            cold_count++;
            code_cost_add(&cold, &section->cost);
        }
    }
    if (cold_count) {
        screen_end_line(page.output);
        page_costs(&page, NULL);
        page_fold(&page, cold_count, "inlined function", &cold);
    }
    page_notes(&page, folded || cold_count);
}
