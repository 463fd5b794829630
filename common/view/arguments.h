/* The command line of kreport and kannotate. */
#pragma once

#include "common/view/driver.h"

/* A choice that was not made; it stands past the end of any enum. */
#define NOT_CHOSEN UINT32_MAX

struct arguments {
    const struct tool *tool;
    const struct view *view;
    bool view_named;
    bool help;
    bool version;
    string_vector operands;
    void *view_options;

    string_vector inputs;
    const char *output;
    uint32_t format; /* an enum format */
    uint64_t rows;   /* NOT_MEASURED if not given */
    const char *by;
    bool no_pager;
    struct profile_options profile;
    struct query_options query;
};

/* Initialises `parsed` even when it fails. */
MUST_CHECK struct error *arguments_parse(struct arguments *parsed, const struct tool *tool,
                                         char *const *words);
void arguments_deinit(struct arguments *parsed);
/* On the whole tool, or on the view if one was named. */
void arguments_append_help(const struct arguments *parsed, const struct tool *tool,
                           struct buffer *help);
