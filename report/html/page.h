/* An HTML report being put together. The steps run in the order in which they are declared. */
#pragma once

#include "common/code/listing.h"
#include "common/view/view.h"

struct html_options {
    uint64_t listing_limit;
    struct listing_options listing;
    const char *title; /* or NULL for the command */
};

/* What the script reads. Each step shows the members that it fills. */
struct page_members {
    const struct table *views;
    const struct table *measures, *functions, *files, *modules, *threads, *frame_kinds;
    const char *wait_verdict;
    const struct table *wait_edges; /* NULL without a wait graph */
    const struct table *listings;
    struct number_cell listing_limit;
    const struct table *warnings;
    const char *title;
    const char *version;
    const struct table *recording;
    const struct table *words;
};

struct html_page {
    const struct query *query;
    const struct profile *profile;
    const struct html_options *options;
    struct document data; /* the script reads its members; its warnings are the page's own */
    VECTOR(struct built_section {
        const struct view *view;
        const char *by;
        const struct table *rows;
    }) sections;             /* those with data */
    struct buffer templates; /* the pictures and the stacks, each in a <template> */
    struct buffer dot;       /* the graphs that wait for Graphviz */
    string_vector graph_ids; /* of their templates */
};

/* It costs the browser nothing until the script asks for it. */
void page_add_template(struct html_page *page, const char *id, struct bytes markup);

/* sections.c: the other views' documents, by each choice. It fails if the filters leave nothing. */
MUST_CHECK struct error *page_add_sections(struct html_page *page);
/* A document as one row, for a COLUMN_OBJECT. With an error it has just the message, `missing`. */
struct table *section_of(struct document *document, const char *by, const struct error *error);
/* NULL if the section is missing. `by` is NULL for a view without choices. */
const struct table *page_rows(const struct html_page *page, const struct view *view,
                              const char *by);

/* stacks.c: every measure by stack, thread and time, from which the script sums any part. */
void page_add_stacks(struct html_page *page);

/* listings.c: the code of the hot functions, and of those that other sections blame. */
void page_add_listings(struct html_page *page);

/* pictures.c: the call graph, the wait graph, and the graphs that are waiting. */
void page_add_pictures(struct html_page *page);
