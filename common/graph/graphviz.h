/* Turns dot text into pictures, by running Graphviz. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#define GRAPHVIZ_TIMEOUT_NS (20 * NS_PER_S)

/* "svg", "png", "pdf" or "dot", by the file's ending. NULL, or a name with none, means dot. */
MUST_CHECK struct error *graphviz_format_of(const char *path, const char **format);

/*
 * Appends the picture; "dot" appends the text itself, and needs no Graphviz. The error's
 * system_code is ENOENT if Graphviz is missing, and ETIMEDOUT if it was stopped.
 */
MUST_CHECK struct error *graphviz_render(struct bytes dot, const char *format, uint64_t timeout_ns,
                                         struct buffer *picture);
