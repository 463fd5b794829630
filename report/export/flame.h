/* A flame graph as SVG. It shows as a picture anywhere, and zooms and searches in a browser. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/query/call_tree.h"
#include "common/render/output.h"
#include "common/render/table.h"

struct flame_options {
    bool inverted;         /* from the sampled functions down to their callers */
    double least_pct;      /* narrower frames are left out */
    const char *title;     /* or NULL for the command */
    const char *baseline;  /* a recording to colour the changes against; or NULL */
    struct output *output; /* if the SVG goes into its buffer, to drain it; or NULL */
};

#define FLAME_DEFAULT_LEAST_PCT 0.02

/* Appends one <svg> element, without the script that brings it to life. */
MUST_CHECK struct error *flame_append_svg(struct buffer *svg, const struct query *query,
                                          const struct measure *measure,
                                          const struct flame_options *options);

/* The kinds of frames, for those who draw their own: `legend`, and two colours as 0xRRGGBB. */
struct table *flame_kind_rows(struct arena *arena);
/* The index of its row. */
uint32_t flame_kind_of(const struct profile *profile, const struct call_node *node);

/* The script's nameMatcher(). */
extern const char name_matcher_script[];
