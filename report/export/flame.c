#include "report/export/flame.h"

#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/query/call_tree.h"
#include "common/render/escape.h"
#include "common/render/short_name.h"
#include "common/view/caption.h"
#include "report/diff/statistics.h"
#include "report/export/flame_baseline.h"

#include <math.h>

#define ROW_HEIGHT 18
#define HEADER_HEIGHT 104
#define FOOTER_HEIGHT 34
/* Frames are placed in percent; this is only for viewers that want a size, and for the labels. */
#define NOMINAL_WIDTH 1200
#define CHARACTER_WIDTH 7.0

enum frame_kind {
    KIND_USER,
    KIND_INLINED,
    KIND_KERNEL,
    KIND_JIT,
    KIND_UNKNOWN,
    KIND_MORE,
    KIND_LESS,
    KIND_SAME
};

struct shade {
    uint8_t red, green, blue;
};

/* A frame's colour lies between the two: by its name's hash, or by the size of its change. */
static const struct {
    const char *legend;
    struct shade light, dark;
    const char *timeless_legend; /* for a measure that is not time, if it differs */
} kinds[] = {
    [KIND_USER] = {"program", {250, 200, 110}, {240, 140, 90}},
    [KIND_INLINED] = {"inlined", {252, 238, 185}, {246, 222, 160}},
    [KIND_KERNEL] = {"kernel", {165, 200, 240}, {125, 165, 225}},
    [KIND_JIT] = {"JIT", {170, 222, 150}, {120, 195, 125}},
    [KIND_UNKNOWN] = {"no name", {218, 212, 206}, {195, 188, 182}},
    [KIND_MORE] = {"more time", {252, 205, 195}, {238, 100, 85}, "more"},
    [KIND_LESS] = {"less time", {200, 220, 248}, {100, 150, 230}, "less"},
    [KIND_SAME] = {"within noise", {226, 226, 226}, {226, 226, 226}},
};

static const char style[] =
    "<style>svg.flame{font:12px Verdana,'DejaVu Sans',sans-serif}"
    "svg.flame text{fill:#1d1d1f;pointer-events:none}svg.flame .note{fill:#555}"
    "svg.flame .ground{fill:#fff}svg.flame .frames{outline:none}"
    "svg.flame .frame{cursor:pointer}svg.flame .frame rect{stroke:#fff;stroke-width:.6}"
    "svg.flame .frame:hover rect{stroke:#000;stroke-width:1.5}"
    "svg.flame .frames:focus-visible .current rect{stroke:#1c5fd1;stroke-width:5}"
    "svg.flame .match rect{fill:#d982f0}svg.flame .outside{opacity:.55}"
    "svg.flame input{box-sizing:border-box;width:100%;height:24px;padding:0 8px;font:inherit}"
    "svg.flame .hidden{display:none}"
    "@media(prefers-color-scheme:dark){svg.flame{color-scheme:dark;background:#1a1e25}"
    "svg.flame .ground{fill:#1a1e25}svg.flame .title,svg.flame .matched{fill:#e3e7ee}"
    "svg.flame .note{fill:#98a2b2}svg.flame .frame rect{stroke:#1a1e25}"
    "svg.flame .frame:hover rect{stroke:#fff}}</style>\n";

struct flame {
    struct buffer *svg;
    const struct query *query;
    const struct profile *profile;
    const struct flame_options *options;
    struct stack_costs costs;
    struct call_tree tree;
    struct baseline baseline;
    uint64_t least_weight;
    uint32_t rows;
    uint32_t kinds_seen; /* a bit each */
};

static void flame_deinit(struct flame *flame)
{
    stack_costs_deinit(&flame->costs);
    call_tree_deinit(&flame->tree);
    baseline_deinit(&flame->baseline);
}

static void append_colour(struct buffer *svg, enum frame_kind kind, double depth)
{
    const struct shade light = kinds[kind].light;
    const struct shade dark = kinds[kind].dark;
    buffer_printf(svg, "#%02x%02x%02x", (uint32_t)(light.red + (dark.red - light.red) * depth),
                  (uint32_t)(light.green + (dark.green - light.green) * depth),
                  (uint32_t)(light.blue + (dark.blue - light.blue) * depth));
}

struct kind_row {
    const char *legend;
    struct number_cell light, dark;
};

static struct number_cell shade_cell(struct shade shade)
{
    return number_cell((uint64_t)shade.red << 16 | (uint64_t)shade.green << 8 | shade.blue);
}

struct table *flame_kind_rows(struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(kind_row, legend, COLUMN_TEXT),
        DATA_COLUMN(kind_row, light, COLUMN_ID),
        DATA_COLUMN(kind_row, dark, COLUMN_ID),
    };
    struct table *rows = TABLE_CREATE(arena, columns);
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        TABLE_ADD(rows, kind_row, kinds[i].legend, shade_cell(kinds[i].light),
                  shade_cell(kinds[i].dark));
    return rows;
}

uint32_t flame_kind_of(const struct profile *profile, const struct call_node *node)
{
    const struct function *function = &profile->functions.items[node->function];
    const enum module_kind module = profile->modules.items[function->module].kind;
    if (module == MODULE_KERNEL || module == MODULE_JIT)
        return module == MODULE_KERNEL ? KIND_KERNEL : KIND_JIT;
    if (node->function < FUNCTION_FIRST_REAL || (function->flags & FUNCTION_UNNAMED))
        return KIND_UNKNOWN;
    return node->inlined ? KIND_INLINED : KIND_USER;
}

/* Two lines: the whole name, then the figures. The script relies on that. */
static void append_tooltip(struct flame *flame, const struct call_node *node, struct cost before,
                           const struct change *change)
{
    const struct function *function = &flame->profile->functions.items[node->function];
    struct buffer *svg = flame->svg;
    const struct measure *measure = flame->costs.measure;
    buffer_append_string(svg, "<title>");
    escape_markup(svg, node->depth ? function->name : "all");
    buffer_printf(svg, "\n%.2f%%, ", cost_pct(&flame->costs, node->total));
    escape_markup(svg, measure_format(measure, node->total.weight).text);
    if (measure->is_counted)
        buffer_printf(svg, ", %s", format_counted(node->total.samples, measure->items).text);
    if (node->depth && function->module) {
        buffer_append_string(svg, node->inlined ? ", inlined in " : ", in ");
        escape_markup(svg, flame->profile->modules.items[function->module].name);
    }
    if (change && isfinite(change->pct)) {
        buffer_append_string(svg, "; was ");
        escape_markup(svg, measure_format(measure, before.weight).text);
        buffer_printf(svg, " (%+.0f%%)", change->pct);
    } else if (change) {
        buffer_append_string(svg, "; new");
    }
    buffer_append_string(svg, "</title>");
}

static void append_frame(struct flame *flame, const struct call_node *node, uint64_t left_weight)
{
    const char *name = node->depth ? flame->profile->functions.items[node->function].name : "all";
    const double pct_per_weight = 100 / (double)MAX(flame->tree.total.weight, 1);
    const double width_pct = (double)node->total.weight * pct_per_weight;
    enum frame_kind kind = flame_kind_of(flame->profile, node);
    double shade = (double)(hash_bytes(name, strlen(name)) % 256) / 255;
    struct cost before = {0};
    struct change change = {0};
    if (flame->baseline.totals) {
        before = baseline_total(&flame->baseline, node);
        change = baseline_change(&flame->baseline, before, node->total);
        kind = !change.significant ? KIND_SAME : change.pct < 0 ? KIND_LESS : KIND_MORE;
        shade = fmin(1, fabs(log2(1 + change.pct / 100)));
    }
    flame->kinds_seen |= node->depth ? 1U << kind : 0;

    struct buffer *svg = flame->svg;
    const uint32_t row = flame->options->inverted ? node->depth : flame->rows - 1 - node->depth;
    buffer_printf(svg, "<svg class=\"frame\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\">",
                  (double)left_weight * pct_per_weight, row * ROW_HEIGHT, width_pct, ROW_HEIGHT);
    append_tooltip(flame, node, before, flame->baseline.totals ? &change : NULL);
    buffer_append_string(svg, "<rect width=\"100%\" height=\"100%\" fill=\"");
    append_colour(svg, kind, shade);
    buffer_append_string(svg, "\"/>");
    const size_t room = (size_t)(width_pct / 100 * NOMINAL_WIDTH / CHARACTER_WIDTH);
    AUTO_BUFFER struct buffer label = {0};
    short_name_append(&label, name, MAX(room, 40));
    buffer_printf(svg, "<text x=\"3\" y=\"13\"%s>", room < 3 ? " class=\"hidden\"" : "");
    escape_markup(svg, buffer_string(&label));
    buffer_append_string(svg, "</text></svg>\n");
}

static void count_rows(struct flame *flame)
{
    flame->rows = 1;
    for (call_tree_start(&flame->tree, flame->least_weight); call_tree_next(&flame->tree, true);)
        flame->rows = MAX(flame->rows, flame->tree.call.depth + 1);
}

/* Whether any frame is left out. It takes a walk of its own. */
static bool has_narrow_calls(struct flame *flame)
{
    for (call_tree_start(&flame->tree, 0); call_tree_next(&flame->tree, true);)
        if (flame->tree.call.total.weight && flame->tree.call.total.weight < flame->least_weight)
            return true;
    return false;
}

static void append_frames(struct flame *flame)
{
    AUTO_VECTOR u64_vector next_left = {0}; /* by depth */
    const struct call_node *call = &flame->tree.call;
    append_frame(flame, &(struct call_node){.total = flame->tree.total}, 0);
    for (call_tree_start(&flame->tree, flame->least_weight); call_tree_next(&flame->tree, true);) {
        vector_resize(&next_left, call->depth + 2);
        const uint64_t left = next_left.items[call->depth + 1] = next_left.items[call->depth];
        next_left.items[call->depth] += call->total.weight;
        append_frame(flame, call, left);
        if (flame->options->output)
            output_drain(flame->options->output);
    }
}

static void append_line(struct buffer *svg, const char *attributes, uint32_t y, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer cut = {0};
    text_append_printable(&printable, text);
    text_append_start(&cut, buffer_string(&printable), 110);
    buffer_printf(svg, "<text x=\"1%%\" y=\"%u\" %s>", y, attributes);
    escape_markup(svg, buffer_string(&cut));
    buffer_append_string(svg, "</text>\n");
}

static void append_header(const struct flame *flame)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct flame_options *options = flame->options;
    buffer_printf(flame->svg,
                  "<g class=\"header\"><rect class=\"ground\" width=\"100%%\" height=\"%d\"/>\n",
                  HEADER_HEIGHT);
    append_line(flame->svg, "class=\"title\" font-size=\"16\" font-weight=\"bold\"", 24,
                options->title ? options->title : profile_caption(&arena, flame->profile));
    append_line(flame->svg, "class=\"note\"", 44,
                arena_format(&arena, "%s%s%s%s", costs_caption(&arena, flame->query, &flame->costs),
                             options->inverted ? "; callers hang under what they call" : "",
                             options->baseline ? "; against " : "",
                             options->baseline ? options->baseline : ""));
    buffer_append_string(flame->svg, "<svg x=\"1%\" y=\"54\" height=\"16\">");
    for (uint32_t kind = 0, x = 0; kind < ARRAY_COUNT(kinds); kind++) {
        if (!(flame->kinds_seen & 1U << kind))
            continue;
        const char *legend = flame->costs.measure->quantity->is_time ? kinds[kind].legend : kinds[kind].timeless_legend ?: kinds[kind].legend;
        buffer_printf(flame->svg, "<rect x=\"%u\" y=\"1\" width=\"12\" height=\"12\" fill=\"", x);
        append_colour(flame->svg, kind, 0.5);
        buffer_printf(flame->svg, "\"/><text class=\"note\" x=\"%u\" y=\"11\">%s</text>", x + 16,
                      legend);
        x += 34 + (uint32_t)((double)strlen(legend) * CHARACTER_WIDTH);
    }
    buffer_append_string(flame->svg, "</svg></g>\n");
}

struct error *flame_append_svg(struct buffer *svg, const struct query *query,
                               const struct measure *measure, const struct flame_options *options)
{
    const struct profile *profile = query->profile;
    CLEANUP(flame_deinit) struct flame flame = {svg, query, profile, options};
    TRY(stack_costs_collect(&flame.costs, query, measure));
    flame.least_weight = (uint64_t)fmin(
        (double)flame.costs.shown.weight * fmin(options->least_pct, 100) / 100, 0x1p62);
    call_tree_init(&flame.tree, profile, &flame.costs,
                   (struct call_tree_shape){.inverted = options->inverted});
    if (options->baseline)
        TRY(baseline_init(&flame.baseline, options, query, &flame.costs, &flame.tree,
                          flame.least_weight));
    count_rows(&flame);

    const uint32_t height = HEADER_HEIGHT + flame.rows * ROW_HEIGHT + FOOTER_HEIGHT;
    buffer_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\" width=\"%d\" "
                  "height=\"%u\" data-inverted=\"%d\" data-pruned=\"%d\" "
                  "data-shown-pct=\"%.5f\">\n%s"
                  "<rect class=\"ground\" width=\"100%%\" height=\"100%%\"/>\n"
                  "<svg class=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\" height=\"%u\">\n",
                  NOMINAL_WIDTH, height, options->inverted, has_narrow_calls(&flame),
                  cost_pct(&flame.costs, flame.costs.shown), style, HEADER_HEIGHT,
                  flame.rows * ROW_HEIGHT);
    append_frames(&flame);
    buffer_append_string(svg, "</svg>\n");
    append_header(&flame);
    buffer_append_string(svg, "</svg>");
    return NULL;
}
