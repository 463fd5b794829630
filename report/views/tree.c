/* The call tree, from the roots down or from the sampled functions up. */
#include "common/base/text.h"
#include "common/code/function_search.h"
#include "common/query/call_tree.h"
#include "common/query/value_cells.h"
#include "common/render/short_name.h"
#include "common/view/caption.h"
#include "report/views/views.h"

#define DEFAULT_TEXT_PCT 1.0
#define FIGURES_WIDTH 16
#define NARROWEST_NAME 24

struct tree_options {
    bool callers;
    double least_pct;
    uint64_t depth;
};

static const struct option_spec options[] = {
    {"callers", 0, OPTION_FLAG, offsetof(struct tree_options, callers), NULL,
     "upside down: each function, then who called it"},
    {"min-pct", 0, OPTION_PERCENT, offsetof(struct tree_options, least_pct), "PCT",
     "leave out what costs less (default: 1 in text, else 0)"},
    {"depth", 0, OPTION_COUNT, offsetof(struct tree_options, depth), "LEVELS",
     "at most so many levels"},
    {0},
};

struct tree_row {
    struct number_cell depth;
    const char *function;
    struct number_cell self_samples;
    struct number_cell total_samples;
    struct real_cell total_pct;
    struct real_cell self_pct;
    struct number_cell total_ns;
    const char *module;
    struct flag_cell inlined;
    struct value_cells values;
};

static const struct column columns[] = {
    DATA_COLUMN(tree_row, depth, COLUMN_ID),
    DATA_COLUMN(tree_row, function, COLUMN_FUNCTION),
    DATA_COLUMN(tree_row, self_samples, COLUMN_COUNT),
    DATA_COLUMN(tree_row, total_samples, COLUMN_COUNT),
    DATA_COLUMN(tree_row, total_pct, COLUMN_PERCENT),
    DATA_COLUMN(tree_row, self_pct, COLUMN_PERCENT),
    DATA_COLUMN(tree_row, total_ns, COLUMN_DURATION),
    DATA_COLUMN(tree_row, module, COLUMN_TEXT),
    DATA_COLUMN(tree_row, inlined, COLUMN_FLAG),
};

static void add_row(const struct profile *profile, const struct stack_costs *costs,
                    const struct call_node *node, uint32_t depth, struct table *rows)
{
    const struct function *function = &profile->functions.items[node->function];
    TABLE_ADD(rows, tree_row, .depth = number_cell(depth), .function = function->name,
              .self_samples = number_cell(cost_samples(costs, node->self)),
              .total_samples = number_cell(cost_samples(costs, node->total)),
              .total_pct = real_cell(cost_pct(costs, node->total)),
              .self_pct = real_cell(cost_pct(costs, node->self)),
              .total_ns = number_cell(cost_ns(costs, node->total)),
              .module = function->module ? profile->modules.items[function->module].name : NULL,
              .inlined = flag_cell(node->inlined), .values = value_cells(node->self, node->total));
}

static struct error *find_functions(const struct view_request *request, bool *wanted)
{
    AUTO_CHARGES struct charges charges;
    TRY(charges_collect(&charges, request->query));
    AUTO_VECTOR match_vector matches = {0};
    TRY(function_search(&charges, request->operands.items[0], &matches));
    VECTOR_EACH (match, &matches)
        wanted[match->function] = true;
    return NULL;
}

static struct error *grow_tree(const struct view_request *request, const struct stack_costs *costs,
                               uint64_t least_weight, struct call_tree *tree)
{
    const struct tree_options *chosen = request->options;
    call_tree_build(tree, request->profile, costs);
    if (request->operands.count) {
        AUTO_FREE bool *wanted = NEW_ARRAY(bool, request->profile->functions.count);
        TRY(find_functions(request, wanted));
        AUTO_CALL_TREE struct call_tree whole = *tree;
        call_tree_around(tree, &whole, wanted, !chosen->callers);
    }
    if (chosen->callers) {
        AUTO_CALL_TREE struct call_tree upright = *tree;
        call_tree_invert(tree, &upright, least_weight);
    }
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct tree_options *chosen = request->options;
    AUTO_COSTS struct stack_costs costs = {0};
    TRY(stack_costs_collect(&costs, request->query, request->query->measure));
    const double by_default =
        request->format == FORMAT_TEXT && !request->all_rows ? DEFAULT_TEXT_PCT : 0;
    const double least_pct = chosen->least_pct < 0 ? by_default : fmin(chosen->least_pct, 100);
    const uint64_t least_weight =
        (uint64_t)fmin((double)costs.base.weight * least_pct / 100, 0x1p63);
    AUTO_CALL_TREE struct call_tree tree = {0};
    TRY(grow_tree(request, &costs, least_weight, &tree));

    struct table *rows = DOCUMENT_ROWS(document, columns);
    TABLE_ADD_VALUES(rows, tree_row, values, costs.measure);
    bool descend = true;
    for (uint32_t at = 0, level = 0; (at = call_tree_next(&tree, at, descend, &level));) {
        const struct call_node *node = &tree.nodes.items[at];
        const bool shown = node->total.weight >= least_weight;
        descend = shown && level != chosen->depth;
        if (shown && rows->row_count < request->row_limit)
            add_row(request->profile, &costs, node, level - 1, rows);
        else
            document->omitted_rows += shown;
    }
    document->title = costs_caption(&document->arena, request->query, &costs);
    document_footnote(document,
                      "Each function %s the one under it; lines branch where there are several.",
                      chosen->callers ? "was called by" : "calls");
    if (least_pct > 0)
        document_footnote(document, "What costs under %g%% is not shown; --min-pct 0 shows all.",
                          least_pct);
    return NULL;
}

enum kinship {
    HAS_ELDER = 1,
    HAS_YOUNGER = 2
};

/* For each row, whether it has siblings before and after it. */
static uint8_t *find_siblings(const struct table *rows)
{
    uint8_t *kinship = NEW_ARRAY(uint8_t, rows->row_count);
    AUTO_VECTOR u64_vector last_at_depth = {0};
    for (size_t row = 0; row < rows->row_count; row++) {
        const size_t depth = cell_number(TABLE_AT(rows, tree_row, row)->depth);
        if (depth < last_at_depth.count) {
            kinship[last_at_depth.items[depth]] |= HAS_YOUNGER;
            kinship[row] |= HAS_ELDER;
        }
        vector_resize(&last_at_depth, depth + 1);
        last_at_depth.items[depth] = row;
    }
    return kinship;
}

static void print_share(struct output *output, double pct, bool coloured)
{
    AUTO_BUFFER struct buffer text = {0};
    if (pct > 0)
        screen_append_value(&text, COLUMN_PERCENT, value_real(pct));
    screen_print(output, coloured ? style_for_heat(pct) : STYLE_PLAIN, "%6s  ",
                 buffer_string(&text));
}

static void print_row(struct output *output, const struct tree_row *row, const char *lines)
{
    const size_t room = screen_width(output) - FIGURES_WIDTH;
    const char *mark = cell_flag(row->inlined) ? " (inlined)" : "";
    AUTO_BUFFER struct buffer cut_lines = {0};
    AUTO_BUFFER struct buffer name = {0};
    text_append_end(&cut_lines, lines, room - NARROWEST_NAME);
    short_name_append(&name, row->function,
                      room - text_width(buffer_string(&cut_lines)) - strlen(mark));
    print_share(output, cell_real(row->total_pct), false);
    print_share(output, cell_real(row->self_pct), true);
    screen_print(output, STYLE_DIM, "%s", buffer_string(&cut_lines));
    screen_print(output, STYLE_PLAIN, "%s", buffer_string(&name));
    screen_print(output, STYLE_DIM, "%s", mark);
    screen_end_line(output);
}

/* An only child stands right under its parent, or real stacks would run off the screen. */
static void print(const struct document *document, struct output *output)
{
    const struct table *rows = document->rows;
    AUTO_FREE uint8_t *kinship = find_siblings(rows);
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_VECTOR u64_vector size_at_depth = {0};
    screen_print(output, STYLE_DIM, " Total    Self  Function");
    screen_end_line(output);
    for (size_t row = 0; row < rows->row_count; row++) {
        const size_t depth = cell_number(TABLE_AT(rows, tree_row, row)->depth);
        vector_resize(&size_at_depth, depth + 2);
        const size_t inherited = lines.size = size_at_depth.items[depth];
        const bool last = !(kinship[row] & HAS_YOUNGER);
        if (kinship[row])
            buffer_append_string(&lines, last ? "└ " : "├ ");
        print_row(output, TABLE_AT(rows, tree_row, row), buffer_string(&lines));
        lines.size = inherited;
        if (kinship[row])
            buffer_append_string(&lines, last ? "  " : "│ ");
        size_at_depth.items[depth + 1] = lines.size;
    }
}

const struct view tree_view = {
    .name = "tree",
    .summary = "the call tree: callees, or with --callers, callers",
    .operands = "[FUNCTION]",
    .weights = ALL_WEIGHTS,
    .options = options,
    .options_size = sizeof(struct tree_options),
    .option_defaults = &(const struct tree_options){.least_pct = -1},
    .build = build,
    .print = print,
};
