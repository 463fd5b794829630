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
    /* The sections, each from section_of(). */
    const struct table *summary, *advice, *timeline, *functions, *lines, *modules, *threads, *locks,
        *lock_sites, *lock_functions, *lock_threads, *waits, *wait_threads, *topdown,
        *topdown_functions, *topdown_threads, *branches, *branch_functions, *branch_kinds, *system,
        *cpus, *nodes, *info, *single_locks, *wait_events, *lives, *job_lives;
    const struct table *memory_errors, *gc;
    const struct table *io, *io_sites, *io_threads, *io_devices;
    const struct table *heap, *heap_functions, *heap_sizes, *heap_threads, *heap_classes, *leaks;

    const struct table *calls;
    struct number_cell omitted_functions;
    struct number_cell omitted_calls;
    const char *wait_verdict;
    const struct table *wait_edges; /* NULL without a wait graph */
    const struct table *listings;
    struct number_cell listing_limit;
    const struct table *warnings;
    const char *title;
    const char *version;
    const struct table *recording;
    const char *measure;       /* its title; NULL for CPU time */
    struct number_cell amount; /* of it in all, unless that only counts samples */
};

struct html_page {
    const struct query *query;
    const struct profile *profile;
    const struct html_options *options;
    struct document data; /* the script reads its members; its warnings are the page's own */
    struct page_members *members; /* of `data` */
    struct buffer templates;      /* the pictures, each in a <template> */
    struct buffer dot;            /* the graphs that wait for Graphviz */
    string_vector graph_ids;      /* of their templates */
};

/* sections.c: the other views' documents. It fails if the filters leave nothing. */
MUST_CHECK struct error *page_add_sections(struct html_page *page);
/* A document as one row, for a COLUMN_OBJECT. With an error it has just the message, `missing`. */
struct table *section_of(struct document *document, const struct error *error);
/* The rows of a section; NULL if it is missing. */
struct table *section_rows(const struct table *section);

/* functions.c: gives the function table an `id`, cuts it to size, and adds the calls. */
void page_add_calls(struct html_page *page);

/* listings.c: the code of the hot functions, and of those that other sections blame. */
void page_add_listings(struct html_page *page);

/* pictures.c: flame graphs, the call graph, the wait graph, and the graphs that are waiting. */
void page_add_pictures(struct html_page *page);
