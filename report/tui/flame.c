#include "report/tui/flame.h"

#include "common/base/text.h"
#include "common/query/call_tree.h"
#include "common/view/caption.h"

struct flame_layout {
    struct sheet *sheet;
    const struct profile *profile;
    const struct stack_costs *costs;
    size_t width;
    uint64_t full_weight; /* what fills the width */
    /* By depth: the last box there, and the weight to the left of its next child. */
    VECTOR(struct flame_level {
        uint32_t box;
        uint64_t next_weight;
    }) levels;
};

static const char *describe_cost(const struct flame_layout *layout, const struct call_node *call)
{
    const struct stack_costs *costs = layout->costs;
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, COLUMN_PERCENT, value_real(cost_pct(costs, call->total)));
    buffer_printf(&text, " total (%s), ", measure_format(costs->measure, call->total.weight).text);
    screen_append_value(&text, COLUMN_PERCENT, value_real(cost_pct(costs, call->self)));
    return arena_format(&layout->sheet->arena, "%s self", buffer_string(&text));
}

static uint32_t column_at(const struct flame_layout *layout, uint64_t weight)
{
    const double share = fmin((double)weight / (double)MAX(layout->full_weight, 1), 1);
    return (uint32_t)(share * (double)layout->width + 0.5);
}

/* Edges are rounded and not widths, so that children stay within their parent. */
static bool add_box(struct flame_layout *layout, const struct call_node *call)
{
    struct sheet *sheet = layout->sheet;
    vector_resize(&layout->levels, (size_t)call->depth + 1);
    struct flame_level *parent = &layout->levels.items[call->depth ? call->depth - 1 : 0];
    const uint64_t left = parent->next_weight;
    parent->next_weight += call->total.weight;
    const uint32_t column = column_at(layout, left), end = column_at(layout, parent->next_weight);
    if (end == column)
        return false;
    struct flame_box box = {
        "all", NULL, describe_cost(layout, call), call->depth, parent->box, column, end - column};
    if (call->depth) {
        const struct function *function = &layout->profile->functions.items[call->function];
        box.function = arena_string(&sheet->arena, function->name);
        box.module =
            arena_string(&sheet->arena, layout->profile->modules.items[function->module].name);
    }
    layout->levels.items[call->depth] = (struct flame_level){(uint32_t)sheet->boxes.count, left};
    vector_push(&sheet->boxes, box);
    return true;
}

/* Leaves the walk at the deepest call of the zoom that is found, and returns its depth. */
static uint32_t follow_zoom(struct flame_layout *layout, struct call_tree *tree,
                            const char *const *zoom, size_t count)
{
    uint32_t depth = 0;
    call_tree_start(tree, 0);
    for (bool found = true;
         depth < count && call_tree_next(tree, found) && tree->call.depth > depth;) {
        found =
            string_equal(layout->profile->functions.items[tree->call.function].name, zoom[depth]);
        if (found) {
            layout->full_weight = tree->call.total.weight;
            depth += add_box(layout, &tree->call);
        }
    }
    return depth;
}

static uint32_t add_zoomed(struct flame_layout *layout, struct call_tree *tree,
                           const string_vector *zoom)
{
    uint32_t depth = (uint32_t)zoom->count, wanted;
    do {
        wanted = depth;
        layout->sheet->boxes.count = layout->levels.count = 0;
        layout->full_weight = tree->total.weight;
        add_box(layout, &(struct call_node){.total = tree->total});
        depth = follow_zoom(layout, tree, zoom->items, wanted);
    } while (depth < wanted);
    return depth;
}

struct error *flame_lay_out(struct sheet_writer *writer, const struct query *query,
                            const string_vector *zoom)
{
    AUTO_COSTS struct stack_costs costs;
    TRY(stack_costs_collect(&costs, query, query->measure));
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, query->profile, &costs, (struct call_tree_shape){0});
    struct flame_layout layout = {sheet_being_written(writer), query->profile, &costs,
                                  writer->output.width};
    screen_paragraph(&writer->output, STYLE_BOLD, 0, "%s",
                     costs_caption(&layout.sheet->arena, query, &costs));
    const uint32_t root_depth = add_zoomed(&layout, &tree, zoom);
    const uint64_t least_weight = layout.full_weight / MAX(2 * layout.width, 1);
    for (bool is_drawn = true; call_tree_next(&tree, is_drawn) && tree.call.depth > root_depth;)
        is_drawn = tree.call.total.weight >= least_weight && add_box(&layout, &tree.call);
    vector_deinit(&layout.levels);
    return NULL;
}

size_t flame_box_beside(const struct sheet *sheet, size_t box, bool rightwards)
{
    const size_t step = rightwards ? 1 : SIZE_MAX;
    for (size_t i = box + step; i < sheet->boxes.count; i += step)
        if (sheet->boxes.items[i].depth == sheet->boxes.items[box].depth)
            return i;
    return box;
}

size_t flame_box_under(const struct sheet *sheet, size_t box)
{
    return box + (box + 1 < sheet->boxes.count && sheet->boxes.items[box + 1].parent == box);
}
