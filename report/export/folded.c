/* Folded stacks: "root;...;leaf COUNT". */
#include "common/profile/call_tree.h"
#include "common/render/escape.h"
#include "report/views/views.h"

static const struct column columns[] = {
    {"stack", NULL, COLUMN_LIST},
    {"count", NULL, COLUMN_COUNT},
    {"self_samples", NULL, COLUMN_COUNT},
    {"self_ns", NULL, COLUMN_DURATION},
};

struct folding {
    struct stack_costs costs;
    struct call_tree tree;
    bool in_microseconds;
};

static void folding_deinit(struct folding *folding)
{
    stack_costs_deinit(&folding->costs);
    call_tree_deinit(&folding->tree);
}

static struct error *fold(const struct view_request *request, struct document *document,
                          struct folding *folding)
{
    const struct profile *profile = request->profile;
    TRY(stack_costs_collect(&folding->costs, profile, request->weight));
    call_tree_build(&folding->tree, profile, &folding->costs);
    const struct event *event = &profile->events.items[profile->event];
    const bool mixed_rates = request->weight == WEIGHT_CPU && profile->inputs.count > 1 &&
                             event->is_time && !event->frequency_hz && !event->period;
    if (mixed_rates)
        document_warn(document, "mixed-rates",
                      "the recordings were sampled at different rates, so the counts are "
                      "microseconds of CPU time, not samples");
    folding->in_microseconds = mixed_rates || request->weight != WEIGHT_CPU;
    return NULL;
}

static uint64_t count_of(const struct folding *folding, const struct call_node *node)
{
    return folding->in_microseconds ? (node->self.weight + NS_PER_US / 2) / NS_PER_US
                                    : node->self.samples;
}

static struct error *write_lines(const struct view_request *request, struct document *document,
                                 struct output *output)
{
    CLEANUP(folding_deinit) struct folding folding = {0};
    TRY(fold(request, document, &folding));
    AUTO_BUFFER struct buffer line = {0};
    AUTO_VECTOR u64_vector size_at_depth = {0};
    size_t lines = 0;
    for (uint32_t at = 0, depth = 0;
         lines < request->row_limit && (at = call_tree_next(&folding.tree, at, true, &depth));) {
        const struct call_node *node = &folding.tree.nodes.items[at];
        vector_resize(&size_at_depth, depth + 1);
        line.size = size_at_depth.items[depth - 1];
        buffer_append_repeated(&line, ";", depth > 1);
        escape_folded(&line, request->profile->functions.items[node->function].name);
        size_at_depth.items[depth] = line.size;
        if (!count_of(&folding, node))
            continue;
        buffer_append(&output->buffer, line.data, line.size);
        buffer_append_byte(&output->buffer, ' ');
        buffer_append_decimal(&output->buffer, count_of(&folding, node));
        buffer_append_byte(&output->buffer, '\n');
        output_drain(output);
        lines++;
    }
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    CLEANUP(folding_deinit) struct folding folding = {0};
    TRY(fold(request, document, &folding));
    struct table *rows = DOCUMENT_ROWS(document, columns);
    AUTO_VECTOR string_vector path = {0};
    for (uint32_t at = 0, depth = 0; (at = call_tree_next(&folding.tree, at, true, &depth));) {
        const struct call_node *node = &folding.tree.nodes.items[at];
        path.count = depth - 1;
        vector_push(&path, request->profile->functions.items[node->function].name);
        if (count_of(&folding, node))
            TABLE_ROW(rows, value_table(table_of_strings(&document->arena, path.items, path.count)),
                      value_number(count_of(&folding, node)), value_number(node->self.samples),
                      value_number(cost_ns(&folding.costs, node->self)));
    }
    return NULL;
}

const struct view folded_view = {
    .name = "folded",
    .summary = "one line a stack, as flame graph tools read them",
    .weighted = true,
    .build = build,
    .write = write_lines,
};
