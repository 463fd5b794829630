#include "common/annotation/hot_lines.h"

#include "common/base/text.h"
#include "common/render/short_name.h"

#define USUAL_LIMIT 5

struct hot_line {
    const struct listing_line *line;
    double rank;
};

static double part_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/*
 * Calls count for little, lest they hide the function's own work, and only on its own lines: every
 * level of an inlined call repeats them.
 */
static double rank_of(const struct listing *listing, const struct listing_line *line)
{
    const struct code_cost *cost = &line->cost;
    const struct code_cost *whole = &listing->cost;
    const double self = part_of(cost->self.weight, whole->total.weight);
    const double calls = part_of(cost->total.weight, whole->total.weight) - self;
    const double below = calls / 10 + part_of(cost->wait_ns, whole->wait_ns);
    const bool own = line->function == listing->name;
    return self + part_of(cost->mispredicted, whole->mispredicted) + (own ? below : 0);
}

static int compare_hot_lines(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    const int order = COMPARE(b->rank, a->rank);
    return order ? order : COMPARE(a->line, b->line);
}

static void print_line(const struct page *page, const struct listing_line *line, size_t place_width)
{
    AUTO_BUFFER struct buffer text = {0};
    page_append_place(&text, page, line);
    page_costs(page, &line->cost);
    screen_field(page->output, STYLE_ACCENT, buffer_string(&text), place_width + 2);

    text.size = 0;
    buffer_append_string(&text, page_bare_text(page, line));
    if (line->function != page->listing->name) {
        buffer_printf(&text, "%s[inlined ", text.size ? "  " : "");
        short_name_append(&text, line->function, 40);
        buffer_append_byte(&text, ']');
    }
    page_rest(page, STYLE_PLAIN, buffer_string(&text), page->cost_width + place_width + 2);
}

void hot_lines_print(struct page page, size_t limit)
{
    AUTO_VECTOR VECTOR(struct hot_line) lines = {0};
    VECTOR_EACH (line, &page.listing->lines)
        if (rank_of(page.listing, line) > 0 && listing_heat_pct(page.listing, &line->cost) >= 0.1)
            vector_push(&lines, (struct hot_line){line, rank_of(page.listing, line)});
    vector_sort(&lines, compare_hot_lines);
    lines.count = MIN(lines.count, limit == SIZE_MAX ? USUAL_LIMIT : limit);
    if (!lines.count || !page.listing->has_lines)
        return;

    size_t place_width = 0;
    VECTOR_EACH (hot, &lines) {
        AUTO_BUFFER struct buffer place = {0};
        page_append_place(&place, &page, hot->line);
        place_width = MAX(place_width, text_width(buffer_string(&place)));
        page_fit_bars(&page, &hot->line->cost);
    }
    screen_end_line(page.output);
    page_cost_headings(&page);
    screen_print(page.output, STYLE_BOLD, "Hottest lines");
    screen_end_line(page.output);
    VECTOR_EACH (hot, &lines)
        print_line(&page, hot->line, place_width);
}
