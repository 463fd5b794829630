/* The flame graph as a file of its own. */
#include "common/base/embed.h"
#include "report/export/flame.h"
#include "report/views/views.h"

EMBED_TEXT(name_matcher_script, "report/export/name_matcher.js");
EMBED_TEXT(flame_script, "report/export/flame.js");

static const struct option_spec options[] = {
    {"inverted", 0, OPTION_FLAG, offsetof(struct flame_options, inverted), NULL,
     "from the sampled functions down to their callers"},
    {"baseline", 0, OPTION_STRING, offsetof(struct flame_options, baseline), "FILE",
     "colour each frame by its change since this recording"},
    {"min-pct", 0, OPTION_PERCENT, offsetof(struct flame_options, least_pct), "PCT",
     "leave out narrower frames (default 0.02)"},
    {"title", 0, OPTION_STRING, offsetof(struct flame_options, title), "TEXT",
     "in place of the command"},
    {0},
};

static struct error *write_svg(const struct view_request *request, UNUSED struct document *document,
                               struct output *output)
{
    if (output->is_terminal)
        return error_usage("a flame graph is a picture. Name a file, like -o flame.svg");
    struct buffer *svg = &output->buffer;
    buffer_append_string(svg, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    struct flame_options chosen = *(const struct flame_options *)request->options;
    chosen.output = output;
    TRY(flame_append_svg(svg, request->query, request->query->measure, &chosen));
    svg->size -= strlen("</svg>"); /* the script goes inside */
    buffer_printf(
        svg, "<script><![CDATA[\n%s%sflameGraph(document.documentElement);\n]]></script>\n</svg>\n",
        name_matcher_script, flame_script);
    return NULL;
}

const struct view flamegraph_view = {
    .name = "flamegraph",
    .summary = "an SVG that zooms and searches in a browser",
    .weights = ALL_WEIGHTS,
    .needs_only_calls = true,
    .options = options,
    .options_size = sizeof(struct flame_options),
    .option_defaults = &(const struct flame_options){.least_pct = FLAME_DEFAULT_LEAST_PCT},
    .write = write_svg,
};
