/*
 * A view of kreport or kannotate. Most build a document, which the driver then writes in the format
 * asked for; exports and pictures write bytes of their own.
 */
#pragma once

#include "common/cli/options.h"
#include "common/query/costs.h"
#include "common/render/data.h"
#include "common/render/screen.h"
#include "common/view/recording_facts.h"

struct tool;

struct view_request {
    /* These two are NULL for a view that opens its own inputs. */
    const struct query *query;
    const struct profile *profile; /* the query's */
    const struct profile_options *profile_options;
    const struct query_options *query_options;
    string_vector inputs;   /* what -i names, or the default */
    const void *options;    /* the view's own structure; see `options` below */
    string_vector operands; /* after the view's name */
    const char *by;         /* one of the view's choices; by default the first */
    bool by_is_given;
    enum format format;
    size_t row_limit; /* SIZE_MAX if none. The driver cuts the rows; a view may save the work */
    bool all_rows;    /* -n 0 was given */
    const struct tool *tool; /* whose command line this is; else NULL */
};

/* Which measures it takes with --weight. */
enum view_weights {
    NO_WEIGHTS,
    SAMPLED_WEIGHTS, /* those of events */
    AMOUNT_WEIGHTS,  /* and any other that is not a time */
    ALL_WEIGHTS,
};

struct view {
    const char *name;
    const char *summary;  /* one line of help */
    const char *operands; /* as the help shows them, like "[FUNCTION]"; NULL if it takes none */
    const char *by;       /* choices like "function|line"; NULL if it has no --by */
    const char *text_by;  /* the default in text, if that is not the first */
    enum view_weights weights;
    const char *weight_keys; /* for the help, if only these make a difference */
    bool needs_only_calls;   /* by function and without operands: see struct profile_options */
    bool opens_inputs;       /* itself: those that its operands name, or without any, -i */
    size_t text_rows;        /* the row limit in text without -n; 0 for none */

    const struct option_spec *options; /* or NULL */
    size_t options_size;
    const void *option_defaults; /* or NULL for zeros */

    /*
     * Fills the document. After ERROR_THRESHOLD it is still written. A view with `write` may have
     * this too: it is then used when --format asks for data.
     */
    struct error *(*build)(const struct view_request *request, struct document *document);
    /* Lays the document out as text, between title and footnotes; NULL for a plain table. */
    void (*print)(const struct document *document, struct output *output);
    /* Writes its own bytes. The driver takes only warnings from the document. */
    struct error *(*write)(const struct view_request *request, struct document *document,
                           struct output *output);
    bool writes_data; /* `write` itself honours --format */
};

/*
 * Builds another view's document, as a summary, advice or HTML needs it: with that view's default
 * options, and `by` or its default. Initialises the document even when it fails.
 */
MUST_CHECK struct error *view_build(const struct view *view, const struct query *query,
                                    const char *by, size_t row_limit, struct document *document);
/* The document as text: title, rows, what the limit left out, and footnotes. */
void view_print(const struct view *view, const struct document *document, struct output *output);
/* What comes before and after the rows there, for a view that writes its own. */
void view_print_title(const struct document *document, struct output *output);
void view_print_notes(const struct document *document, struct output *output);
/* Fills the document's `recording` and copies the profile's warnings. The driver does so itself. */
void view_describe_recording(const struct query *query, struct document *document);
/* Just the fields of `recording`. */
struct recording_facts view_describe(const struct query *query, struct arena *arena);
/* The same as a table of one row. */
struct table *view_recording_table(const struct query *query, struct arena *arena);

/* Calls the view's `build` on an initialised document, and applies the row limit. */
MUST_CHECK struct error *view_fill(const struct view *view, const struct view_request *request,
                                   struct document *document);
/* For the caller to free. */
void *view_default_options(const struct view *view);
const char *view_default_by(const struct view *view, struct arena *arena);
