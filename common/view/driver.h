/* What kreport and kannotate share: command line, opening the inputs, running a view, writing. */
#pragma once

#include "common/view/view.h"

#define DEFAULT_INPUT "krecord.data"

struct tool {
    const char *name;
    const char *usage;    /* the first lines of the help */
    const char *examples; /* the next: what most people need */
    /* The first is the default. If it takes operands, a word that is no view's name is one. */
    const struct view *const *views;
    size_t view_count;
};

struct arguments;

/*
 * Puts what the command line asks for into an output, over a query that was made for the same
 * filters. The document must be initialised, and gets the warnings.
 */
MUST_CHECK struct error *driver_produce(const struct arguments *arguments,
                                        const struct query *query, struct document *document,
                                        struct output *output);
/* `words` leaves out the program's name. Returns the exit status. */
int driver_run(const struct tool *tool, char *const *words);
