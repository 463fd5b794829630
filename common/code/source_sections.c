#include "common/code/source_sections.h"

#include <math.h>

/* A longer stretch without code is rather some other part of the file. */
#define OWN_GAP_LIMIT 300
#define INLINED_GAP_LIMIT 12
/* Without code, the function's last line is unknown; an inlined one's first line always is. */
#define MARGIN_LINES 2

static const struct code_cost no_cost;

static int compare_lines(const void *left, const void *right)
{
    const struct listing_line *a = *(const struct listing_line *const *)left;
    const struct listing_line *b = *(const struct listing_line *const *)right;
    int order = a->function == b->function ? 0 : strcmp(a->function, b->function);
    order = order ? order : COMPARE(a->file, b->file);
    return order ? order : COMPARE(a->number, b->number);
}

static int compare_sections(const void *left, const void *right, void *context)
{
    const struct listing *listing = context;
    const struct source_section *a = left, *b = right;
    int order = COMPARE(a->function != listing->name, b->function != listing->name);
    if (!order && a->function == listing->name)
        order = COMPARE(a->file != listing->file, b->file != listing->file);
    order = order ? order : COMPARE(b->cost.self.weight, a->cost.self.weight);
    order = order ? order : COMPARE(b->heat_pct, a->heat_pct);
    order = order ? order : strcmp(a->function, b->function);
    return order ? order : COMPARE(a->file, b->file);
}

/* Adds the lines in [from, to) that have text. */
static void fill(struct source_section *section, const struct listing *listing, uint32_t from,
                 uint32_t to)
{
    for (uint32_t number = from; number < to; number++)
        if (listing_text(listing, section->file, number))
            vector_push(&section->rows, (struct section_row){number, &no_cost});
}

static void add_line(struct source_section *section, const struct listing *listing,
                     const struct listing_line *line)
{
    const bool own = section->function == listing->name;
    const uint32_t after = section->rows.count ? vector_last(&section->rows)->number + 1 : 0;
    if (after && line->number - after <= (own ? OWN_GAP_LIMIT : INLINED_GAP_LIMIT))
        fill(section, listing, after, line->number);
    else if (!own && line->number > MARGIN_LINES)
        fill(section, listing, line->number - MARGIN_LINES, line->number);
    vector_push(&section->rows, (struct section_row){line->number, &line->cost});
    code_cost_add(&section->cost, &line->cost);
    section->heat_pct = fmax(section->heat_pct, listing_heat_pct(listing, &line->cost));
}

static void find_call(struct source_section *section, const struct listing *listing)
{
    uint64_t busiest = 0;
    VECTOR_EACH (site, &listing->sites)
        for (uint32_t level = 0; level + 1 < site->origin.count; level++) {
            const struct listing_line *line = origin_line(listing, site->origin, level);
            if (line->function != section->function || line->file != section->file)
                continue;
            const struct listing_line *call = origin_line(listing, site->origin, level + 1);
            section->has_other_calls |= section->call && section->call != call;
            if (listing->charges->activity[site->frame] > busiest) {
                busiest = listing->charges->activity[site->frame];
                section->call = call;
            }
        }
}

static void keep_section(section_vector *sections, struct source_section *section,
                         const struct listing *listing)
{
    const bool own = section->function == listing->name;
    if (section->heat_pct == 0 && !(own && section->file)) {
        vector_deinit(&section->rows);
        return;
    }
    const uint32_t after = vector_last(&section->rows)->number + 1;
    if (!own)
        find_call(section, listing);
    else if (!listing->symbols.count || listing->symbols.items[0].no_code)
        fill(section, listing, after, after + MARGIN_LINES);
    vector_push(sections, *section);
}

void source_sections_build(section_vector *sections, const struct listing *listing)
{
    AUTO_VECTOR VECTOR(const struct listing_line *) lines = {0};
    VECTOR_EACH (line, &listing->lines)
        vector_push(&lines, line);
    vector_sort(&lines, compare_lines);

    for (size_t i = 0; i < lines.count;) {
        struct source_section section = {lines.items[i]->function, lines.items[i]->file};
        do
            add_line(&section, listing, lines.items[i++]);
        while (i < lines.count && lines.items[i]->function == section.function &&
               lines.items[i]->file == section.file);
        keep_section(sections, &section, listing);
    }
    if (sections->count)
        qsort_r(sections->items, sections->count, sizeof(*sections->items), compare_sections,
                (void *)listing);
}

void source_sections_deinit(section_vector *sections)
{
    VECTOR_EACH (section, sections)
        vector_deinit(&section->rows);
    vector_deinit(sections);
}
