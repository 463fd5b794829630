#include "common/annotation/page.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/graph/graphviz.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define SHARE_WIDTH 7
#define BAR_WIDTH 4
#define AMOUNT_WIDTH 11
#define TAB_WIDTH 8
#define LEAST_PATH_WIDTH 16
#define SHORT_LIST 60 /* is never folded */
#define SHORTEST_FOLD 3

struct error *page_check_output(const struct output *output)
{
    const char *format = NULL;
    AUTO_ERROR struct error *no_picture = graphviz_format_of(output->path, &format);
    if (no_picture || string_equal(format, "dot"))
        return NULL;
    return error_usage(
        "this view is text, but %s names a picture. The views cfg, callgraph and waitgraph "
        "draw those",
        output->path);
}

struct page page_begin(const struct subject *subject, struct output *output)
{
    const struct listing *listing = &subject->listing;
    struct page page = {
        .output = output,
        .listing = listing,
        .options = subject->options,
        .has_cpu = subject->charges.sampled.base.samples != 0,
        .has_wait = listing->cost.wait_ns != 0,
        .has_mispredicts = subject->charges.branch_source != NULL,
    };
    VECTOR_EACH (line, &listing->lines)
        page.has_total |= line->cost.total.samples != line->cost.self.samples;
    page.cost_width = page.has_cpu * (SHARE_WIDTH + BAR_WIDTH + 2) +
                      page.has_total * (SHARE_WIDTH + 1) +
                      (page.has_wait + page.has_mispredicts) * (AMOUNT_WIDTH + 1);
    return page;
}

static void print_hosts(const struct page *page)
{
    const struct listing *listing = page->listing;
    AUTO_BUFFER struct buffer first = {0};
    size_t count = 0;
    VECTOR_EACH (symbol, &listing->symbols)
        if (symbol->function != listing->function && !count++)
            short_name_append(&first, listing->profile->functions.items[symbol->function].name, 60);
    if (count > 1)
        buffer_printf(&first, " and %zu more", count - 1);
    if (count)
        screen_paragraph(page->output, STYLE_PLAIN, 0, "Counts its copies inlined into %s.",
                         buffer_string(&first));
}

static void print_costs_in_words(const struct page *page)
{
    const struct stack_costs *cpu = &page->listing->charges->sampled;
    const struct code_cost *cost = &page->listing->cost;
    AUTO_BUFFER struct buffer text = {0};
    if (page->has_cpu) {
        const struct measure *measure = cpu->measure;
        buffer_printf(&text, ", self %.2f%% (", cost_pct(cpu, cost->self));
        if (measure->is_counted)
            buffer_printf(&text, "%s", format_counted(cost->self.samples, measure->items).text);
        if (!measure->is_counted || (measure_is_stated(measure) && cost->self.samples))
            buffer_printf(&text, "%s%s", measure->is_counted ? ", " : "",
                          measure_format(measure, cost->self.weight).text);
        buffer_printf(&text, "), total %.2f%%", cost_pct(cpu, cost->total));
    }
    if (page->has_wait)
        buffer_printf(&text, ", waited %s", format_duration(cost->wait_ns).text);
    if (page->has_mispredicts)
        buffer_printf(&text, ", %s (%s)", format_counted(cost->mispredicted, "mispredicts").text,
                      page->listing->charges->branch_source);
    if (text.size)
        screen_paragraph(page->output, STYLE_PLAIN, 0, "%s", buffer_string(&text) + 2);
}

/* On a terminal, a long path loses its start. */
static void print_definition(const struct page *page)
{
    const struct listing *listing = page->listing;
    const struct function *function = &listing->profile->functions.items[listing->function];
    const enum source_status status = listing->files.items[listing->file].source.status;
    AUTO_BUFFER struct buffer text = {0}, place = {0}, doubt = {0};
    if (status == SOURCE_UNVERIFIED || status == SOURCE_FORCED)
        buffer_printf(&doubt, " (%s)", source_status_name(status));
    buffer_append_string(&text, "in ");
    text_append_printable(&text, listing->profile->modules.items[function->module].name);
    if (listing->file) {
        buffer_append_string(&text, ", from ");
        text_append_printable(&place, listing_path(listing, listing->file));
        if (function->line)
            buffer_printf(&place, ":%" PRIu32, function->line);
        const size_t width = page->output->width;
        const size_t used = text_width(buffer_string(&text)) + doubt.size;
        text_append_end(&text, buffer_string(&place),
                        width > used + LEAST_PATH_WIDTH ? width - used : SIZE_MAX);
    }
    screen_print(page->output, STYLE_DIM, "%s", buffer_string(&text));
    if (doubt.size)
        screen_print(page->output, STYLE_WARM, "%s", buffer_string(&doubt));
    screen_end_line(page->output);
}

void page_title(const struct page *page)
{
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, page->listing->name, screen_width(page->output));
    screen_print(page->output, STYLE_BOLD, "%s", buffer_string(&name));
    screen_end_line(page->output);
    print_definition(page);
    print_costs_in_words(page);
    print_hosts(page);
}

void page_fit_bars(struct page *page, const struct code_cost *cost)
{
    page->full_bar = MAX(page->full_bar, cost->self.weight);
}

void page_cost_headings(const struct page *page)
{
    if (page->has_total)
        screen_print(page->output, STYLE_DIM, "%*s ", SHARE_WIDTH, "total");
    if (page->has_cpu)
        screen_print(page->output, STYLE_DIM, "%*s %*s ", SHARE_WIDTH, "self", BAR_WIDTH, "");
    if (page->has_wait)
        screen_print(page->output, STYLE_DIM, "%*s ", AMOUNT_WIDTH, "wait");
    if (page->has_mispredicts)
        screen_print(page->output, STYLE_DIM, "%*s ", AMOUNT_WIDTH, "mispredicts");
}

static enum style style_of_part(uint64_t part, uint64_t whole)
{
    return style_for_heat(whole ? 100.0 * (double)part / (double)whole : 0);
}

static void print_share(const struct page *page, struct cost cost, struct cost whole)
{
    const double pct = cost_pct(&page->listing->charges->sampled, cost);
    if (!cost.samples)
        screen_print(page->output, STYLE_PLAIN, "%*s ", SHARE_WIDTH, "");
    else if (pct < 0.005)
        screen_print(page->output, STYLE_DIM, "%*s ", SHARE_WIDTH, "<0.01%");
    else
        screen_print(page->output, style_of_part(cost.weight, whole.weight), "%*.2f%% ",
                     SHARE_WIDTH - 1, pct);
}

static void print_amount(const struct page *page, uint64_t amount, uint64_t whole,
                         struct short_text text)
{
    screen_print(page->output, amount ? style_of_part(amount, whole) : STYLE_PLAIN, "%*s ",
                 AMOUNT_WIDTH, amount ? text.text : "");
}

void page_costs(const struct page *page, const struct code_cost *cost)
{
    if (!cost || !(cost->total.samples || cost->wait_ns || cost->mispredicted)) {
        buffer_append_repeated(&page->output->buffer, " ", page->cost_width);
        return;
    }
    const struct code_cost *whole = &page->listing->cost;
    if (page->has_total)
        print_share(page, cost->total.samples > cost->self.samples ? cost->total : (struct cost){0},
                    whole->total);
    if (page->has_cpu) {
        print_share(page, cost->self, whole->self);
        screen_bar(page->output, style_of_part(cost->self.weight, whole->self.weight),
                   100.0 * (double)cost->self.weight / (double)MAX(page->full_bar, 1), BAR_WIDTH);
        screen_print(page->output, STYLE_PLAIN, " ");
    }
    if (page->has_wait)
        print_amount(page, cost->wait_ns, whole->wait_ns, format_duration(cost->wait_ns));
    if (page->has_mispredicts)
        print_amount(page, cost->mispredicted, whole->mispredicted,
                     cost->mispredicted < 100000000 ? format_count(cost->mispredicted)
                                                    : format_magnitude(cost->mispredicted));
}

enum style page_style(const struct page *page, const struct code_cost *cost)
{
    return style_for_heat(listing_heat_pct(page->listing, cost));
}

static void append_expanded(struct buffer *expanded, const char *text)
{
    for (size_t column = 0; *text;) {
        const uint32_t character = utf8_next(&text);
        const size_t width =
            character == '\t' ? TAB_WIDTH - column % TAB_WIDTH : character_width(character);
        if (character == '\t')
            buffer_append_repeated(expanded, " ", width);
        else
            utf8_append(expanded, character);
        column += width;
    }
}

void page_rest(const struct page *page, enum style style, const char *text, size_t used)
{
    AUTO_BUFFER struct buffer expanded = {0};
    if (strchr(text, '\t')) {
        append_expanded(&expanded, text);
        text = buffer_string(&expanded);
    }
    const size_t width = page->output->width;
    if (width > used + 1 && used + text_width(text) > width)
        screen_field(page->output, style, text, width - used);
    else
        screen_print(page->output, style, "%s", text);
    screen_end_line(page->output);
}

void page_append_place(struct buffer *text, const struct page *page,
                       const struct listing_line *line)
{
    if (!line->number) {
        buffer_append_string(text, "(no line)");
        return;
    }
    text_append_printable(text, path_basename(listing_path(page->listing, line->file)));
    buffer_printf(text, ":%" PRIu32, line->number);
}

const char *page_bare_text(const struct page *page, const struct listing_line *line)
{
    const char *text = listing_text(page->listing, line->file, line->number);
    return text ? text + strspn(text, " \t") : "";
}

bool page_is_warm(const struct page *page, const struct code_cost *cost)
{
    const double pct = listing_heat_pct(page->listing, cost);
    return page->options->all || (pct > 0 && pct >= page->options->fold_pct);
}

void page_unfold(const struct page *page, bool *shown, size_t count, size_t context)
{
    const bool all = page->options->all || count <= SHORT_LIST;
    for (size_t start = 0; start < count; start++) {
        size_t end = start;
        while (end < count && !shown[end])
            end++;
        const size_t hide_from = start ? start + context : start;
        const size_t trailing = end < count ? context : 0;
        const bool folds = !all && hide_from + SHORTEST_FOLD + trailing <= end;
        for (size_t i = start; i < end; i++)
            shown[i] = !folds || i < hide_from || i + trailing >= end;
        start = end;
    }
}

void page_fold(const struct page *page, size_t count, const char *noun,
               const struct code_cost *cost)
{
    screen_print(page->output, STYLE_DIM, "⋯ %s cold %s%s", format_count(count).text, noun,
                 count == 1 ? "" : "s");
    if (cost->self.samples)
        screen_print(page->output, STYLE_DIM, ", self %.2f%%",
                     cost_pct(&page->listing->charges->sampled, cost->self));
    screen_end_line(page->output);
}

void page_notes(const struct page *page, bool folded)
{
    const char *caveat = page->has_mispredicts
                             ? branch_source_caveat(page->listing->charges->branches.source)
                             : NULL;
    if (folded || caveat)
        screen_end_line(page->output);
    if (folded)
        screen_paragraph(page->output, STYLE_DIM, 0,
                         "Folded: what has under %g%% of this function's cost. --all shows it.",
                         page->options->fold_pct);
    if (caveat)
        screen_paragraph(page->output, STYLE_DIM, 0, "%s", caveat);
}
