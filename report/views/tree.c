/* The call tree, from the roots down or from the sampled functions up. */
#include "common/base/text.h"
#include "common/code/function_search.h"
#include "common/query/call_tree.h"
#include "common/query/stitched.h"
#include "common/query/value_cells.h"
#include "common/render/short_name.h"
#include "common/view/caption.h"
#include "report/views/views.h"

#define DEFAULT_TEXT_PCT 1.0
#define FIGURES_WIDTH 16
#define NARROWEST_NAME 24
#define REMEMBERED_ROWS 16384 /* beyond which text takes a second walk */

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
    struct real_cell stitched_pct;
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

/* There may be millions of rows, so each is written as the walk meets it. */
struct tree_listing {
    const struct view_request *request;
    const struct tree_options *chosen;
    struct stack_costs costs;
    struct call_tree tree;
    struct stitched_calls stitched; /* for data alone */
    double least_pct;
    VECTOR(struct call_node) first_calls; /* for text alone */
};

static void listing_deinit(struct tree_listing *listing)
{
    vector_deinit(&listing->first_calls);
    stitched_calls_deinit(&listing->stitched);
    call_tree_deinit(&listing->tree);
    stack_costs_deinit(&listing->costs);
}

static struct error *find_functions(const struct view_request *request, bool *wanted)
{
    const uint32_t sole = function_search_sole(request->query, request->operands.items[0]);
    if (sole) {
        wanted[sole] = true;
        return NULL;
    }
    AUTO_CHARGES struct charges charges;
    TRY(charges_collect(&charges, request->query));
    AUTO_VECTOR match_vector matches = {0};
    TRY(function_search(&charges, request->operands.items[0], &matches));
    VECTOR_EACH (match, &matches)
        wanted[match->function] = true;
    return NULL;
}

static struct error *listing_init(struct tree_listing *listing, const struct view_request *request)
{
    const struct tree_options *chosen = request->options;
    const double by_default =
        request->format == FORMAT_TEXT && !request->all_rows ? DEFAULT_TEXT_PCT : 0;
    *listing = (struct tree_listing){
        request, chosen,
        .least_pct = chosen->least_pct < 0 ? by_default : fmin(chosen->least_pct, 100)};
    TRY(stack_costs_collect(&listing->costs, request->query, request->query->measure));
    AUTO_FREE bool *wanted = NULL;
    if (request->operands.count) {
        wanted = NEW_ARRAY(bool, request->profile->functions.count);
        TRY(find_functions(request, wanted));
    }
    const struct call_tree_shape shape = {.inverted = chosen->callers, .chosen = wanted};
    call_tree_init(&listing->tree, request->profile, &listing->costs, shape);
    if (request->format != FORMAT_TEXT)
        stitched_calls_init(&listing->stitched, request->query, &listing->costs, shape);
    return NULL;
}

static void start_rows(struct tree_listing *listing)
{
    const double least_weight = (double)listing->costs.base.weight * listing->least_pct / 100;
    call_tree_start(&listing->tree, (uint64_t)fmin(least_weight, 0x1p63));
}

static bool next_row(struct tree_listing *listing)
{
    return call_tree_next(&listing->tree, listing->tree.call.depth != listing->chosen->depth);
}

static struct tree_row row_of(const struct tree_listing *listing, const struct call_node *call)
{
    const struct profile *profile = listing->request->profile;
    const struct stack_costs *costs = &listing->costs;
    const struct function *function = &profile->functions.items[call->function];
    return (struct tree_row){
        .depth = number_cell(call->depth - 1),
        .function = function->name,
        .self_samples = number_cell(cost_samples(costs, call->self)),
        .total_samples = number_cell(cost_samples(costs, call->total)),
        .total_pct = real_cell(cost_pct(costs, call->total)),
        .self_pct = real_cell(cost_pct(costs, call->self)),
        .total_ns = number_cell(cost_ns(costs, call->total)),
        .module = function->module ? profile->modules.items[function->module].name : NULL,
        .inlined = flag_cell(call->inlined),
        .values = value_cells(call->self, call->total),
    };
}

static void write_data(struct tree_listing *listing, struct document *document,
                       struct output *output)
{
    TABLE_ADD_VALUES(DOCUMENT_ROWS(document, columns), tree_row, values, listing->costs.measure);
    TABLE_ADD_STITCHED(document->rows, tree_row);
    struct data_writer writer;
    data_writer_begin(&writer, document, listing->request->format, output);
    start_rows(listing);
    while (writer.row_count < listing->request->row_limit && !output->failure &&
           next_row(listing)) {
        struct tree_row row = row_of(listing, &listing->tree.call);
        const struct tally stitched = stitched_calls_next(&listing->stitched, &listing->tree.call);
        row.stitched_pct = real_cell(cost_pct(&listing->costs, stitched.total));
        data_writer_add(&writer, &row);
    }
    data_writer_end(&writer);
}

enum kinship {
    HAS_ELDER = 1,
    HAS_YOUNGER = 2
};

/* For each row within the limit, whether it has siblings before and after it. Counts the rest. */
static size_t find_siblings(struct tree_listing *listing, struct buffer *kinship)
{
    size_t omitted = 0;
    AUTO_VECTOR u64_vector last_at_depth = {0};
    for (start_rows(listing); next_row(listing);) {
        if (kinship->size == listing->request->row_limit) {
            omitted++;
            continue;
        }
        if (kinship->size < REMEMBERED_ROWS)
            vector_push(&listing->first_calls, listing->tree.call);
        const size_t depth = listing->tree.call.depth - 1;
        const bool has_elder = depth < last_at_depth.count;
        if (has_elder)
            kinship->data[last_at_depth.items[depth]] |= HAS_YOUNGER;
        vector_resize(&last_at_depth, depth + 1);
        last_at_depth.items[depth] = kinship->size;
        buffer_append_byte(kinship, has_elder ? HAS_ELDER : 0);
    }
    return omitted;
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
    screen_note_function(output, (struct named_function){row->function, row->module,
                                                         (uint32_t)cell_number(row->depth) + 1});
    print_share(output, cell_real(row->total_pct), false);
    print_share(output, cell_real(row->self_pct), true);
    screen_print(output, STYLE_DIM, "%s", buffer_string(&cut_lines));
    screen_print(output, STYLE_PLAIN, "%s", buffer_string(&name));
    screen_print(output, STYLE_DIM, "%s", mark);
    screen_end_line(output);
}

/* An only child stands right under its parent, or real stacks would run off the screen. */
static void print_rows(struct tree_listing *listing, struct bytes kinship, struct output *output)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_VECTOR u64_vector size_at_depth = {0};
    screen_print(output, STYLE_DIM, " Total    Self  Function");
    screen_end_line(output);
    const bool walks_again = kinship.size > listing->first_calls.count;
    if (walks_again)
        start_rows(listing);
    for (size_t i = 0; i < kinship.size && !output->failure && (!walks_again || next_row(listing));
         i++) {
        const struct tree_row row =
            row_of(listing, walks_again ? &listing->tree.call : &listing->first_calls.items[i]);
        const size_t depth = cell_number(row.depth);
        vector_resize(&size_at_depth, depth + 2);
        const size_t inherited = lines.size = size_at_depth.items[depth];
        const bool last = !(kinship.data[i] & HAS_YOUNGER);
        if (kinship.data[i])
            buffer_append_string(&lines, last ? "└ " : "├ ");
        print_row(output, &row, buffer_string(&lines));
        lines.size = inherited;
        if (kinship.data[i])
            buffer_append_string(&lines, last ? "  " : "│ ");
        size_at_depth.items[depth + 1] = lines.size;
    }
}

static void write_text(struct tree_listing *listing, struct document *document,
                       struct output *output)
{
    AUTO_BUFFER struct buffer kinship = {0};
    document->omitted_rows = find_siblings(listing, &kinship);
    document->title = costs_caption(&document->arena, listing->request->query, &listing->costs);
    document_footnote(document,
                      "Each function %s the one under it; lines branch where there are several.",
                      listing->chosen->callers ? "was called by" : "calls");
    if (listing->least_pct > 0)
        document_footnote(document, "What costs under %g%% is not shown; --min-pct 0 shows all.",
                          listing->least_pct);
    view_print_title(document, output);
    print_rows(listing, buffer_bytes(&kinship), output);
    view_print_notes(document, output);
}

static struct error *write_tree(const struct view_request *request, struct document *document,
                                struct output *output)
{
    CLEANUP(listing_deinit) struct tree_listing listing;
    TRY(listing_init(&listing, request));
    if (request->format == FORMAT_TEXT)
        write_text(&listing, document, output);
    else
        write_data(&listing, document, output);
    return NULL;
}

const struct view tree_view = {
    .name = "tree",
    .summary = "the call tree: callees, or with --callers, callers",
    .operands = "[FUNCTION]",
    .weights = ALL_WEIGHTS,
    .needs_only_calls = true,
    .options = options,
    .options_size = sizeof(struct tree_options),
    .option_defaults = &(const struct tree_options){.least_pct = -1},
    .write = write_tree,
    .writes_data = true,
};
