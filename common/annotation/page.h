/* A listing on a terminal: its title, the columns of costs, source lines, and folded stretches. */
#pragma once

#include "common/annotation/subject.h"

struct page {
    struct output *output;
    const struct listing *listing;
    const struct subject_options *options;
    bool has_cpu, has_total, has_wait, has_mispredicts; /* the columns */
    size_t cost_width;
    uint64_t full_bar; /* the self weight that fills a bar */
};

struct page page_begin(const struct subject *subject, struct output *output);
/* Refuses to put text into a file that is named like a picture. */
MUST_CHECK struct error *page_check_output(const struct output *output);
void page_title(const struct page *page);
/* Scales the bars to the largest of the costs that this is called with. */
void page_fit_bars(struct page *page, const struct code_cost *cost);

/* Each takes cost_width cells. The cost may be NULL. */
void page_cost_headings(const struct page *page);
void page_costs(const struct page *page, const struct code_cost *cost);
enum style page_style(const struct page *page, const struct code_cost *cost);

/* The rest of a line of which `used` cells are taken: cut to the terminal, with tabs expanded. */
void page_rest(const struct page *page, enum style style, const char *text, size_t used);
/* Appends "mul.c:12", or "(no line)". */
void page_append_place(struct buffer *text, const struct page *page,
                       const struct listing_line *line);
/* The text without its indentation; empty if there is none. */
const char *page_bare_text(const struct page *page, const struct listing_line *line);

bool page_is_warm(const struct page *page, const struct code_cost *cost);
/* Takes `shown` with the warm items set, and sets their surroundings; in a short list, all. */
void page_unfold(const struct page *page, bool *shown, size_t count, size_t context);
/* The rest of the line that stands for a folded stretch. */
void page_fold(const struct page *page, size_t count, const char *noun,
               const struct code_cost *cost);
/* What the reader must know: that something was folded, and how mispredicts were measured. */
void page_notes(const struct page *page, bool folded);
