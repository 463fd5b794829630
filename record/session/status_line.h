/* The live line on a terminal. It keeps to the right edge, out of the way of a command's output. */
#pragma once

#include "common/base/macros.h"

/* A zeroed one is not on the screen. */
struct status_line {
    size_t width;
};

/* Does nothing unless standard error is a terminal that is ours to write on. */
void status_line_show(struct status_line *line, const char *ascii_text);
void status_line_clear(struct status_line *line);
