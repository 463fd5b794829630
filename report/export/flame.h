/* A flame graph as SVG. It shows as a picture anywhere, and zooms and searches in a browser. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/query/costs.h"
#include "common/render/output.h"

struct flame_options {
    bool inverted;         /* from the sampled functions down to their callers */
    double least_pct;      /* narrower frames are left out */
    const char *title;     /* or NULL for the command */
    const char *baseline;  /* a recording to colour the changes against; or NULL */
    struct output *output; /* if the SVG goes into its buffer, to drain it; or NULL */
};

#define FLAME_DEFAULT_LEAST_PCT 0.02

/*
 * Appends one <svg> element, without a script. To bring it to life, run flame_script and call its
 * flameGraph() with the element.
 */
MUST_CHECK struct error *flame_append_svg(struct buffer *svg, const struct query *query,
                                          const struct measure *measure,
                                          const struct flame_options *options);
extern const char flame_script[];
