/* Where results go: standard output, a pager, or a file. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <sys/types.h>

struct screen_observer;

struct output {
    struct buffer buffer; /* append here */
    const char *path;     /* NULL for standard output */
    bool is_terminal;
    uint32_t width; /* of the terminal; 0 elsewhere */
    bool colour;
    bool is_private; /* set it to have a new file made for its owner alone */
    /* If set, all stays in the buffer, and it learns what the lines stand for: see screen.h. */
    const struct screen_observer *observer;

    /* Private. */
    int fd;
    int failure;
    bool may_page;
    pid_t pager;
};

/* NULL or "-" is standard output. A file is not touched until there is something to write. */
void output_init(struct output *output, const char *path, bool may_page);
/* Writes the buffer out if it has grown large. Call it between rows of anything long. */
void output_drain(struct output *output);
/* Writes the rest, waits for the pager and frees the buffer. Reports any write that failed. */
MUST_CHECK struct error *output_finish(struct output *output);
/* Frees the buffer and writes nothing more. */
void output_deinit(struct output *output);
