/* Folded stacks: "root;...;leaf COUNT". */
#include "common/query/call_tree.h"
#include "common/query/stitched.h"
#include "common/query/value_cells.h"
#include "common/render/escape.h"
#include "report/views/views.h"

#define COPY_STEP_BYTES 64

struct folded_row {
    const struct table *stack;
    struct number_cell count;
    struct number_cell self_samples;
    struct number_cell self_ns;
    struct value_cells values;
    struct real_cell stitched_pct;
};

static const struct column columns[] = {
    DATA_COLUMN(folded_row, stack, COLUMN_LIST),
    DATA_COLUMN(folded_row, count, COLUMN_COUNT),
    DATA_COLUMN(folded_row, self_samples, COLUMN_COUNT),
    DATA_COLUMN(folded_row, self_ns, COLUMN_DURATION),
};

struct folding {
    struct stack_costs costs;
    struct call_tree tree;
    double count_per_weight;
    uint64_t passed_weight, passed_count; /* of the stacks so far */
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
    const struct measure *measure = request->query->measure;
    TRY(stack_costs_collect(&folding->costs, request->query, measure));
    call_tree_init(&folding->tree, profile, &folding->costs, (struct call_tree_shape){0});
    const struct event *event = &profile->events.items[measure->event];
    const bool mixed_rates =
        profile->inputs.count > 1 && measure->is_cpu_time && !event->frequency_hz && !event->period;
    if (mixed_rates)
        document_warn(document, "mixed-rates",
                      "the recordings were sampled at different rates, so the counts are "
                      "microseconds of CPU time, not samples");
    const struct cost all = folding->costs.shown;
    if (mixed_rates || measure->is_amount || !measure->is_counted)
        folding->count_per_weight = measure->quantity->is_time ? 1 / (double)NS_PER_US : 1;
    else
        folding->count_per_weight = (double)all.samples / (double)MAX(all.weight, 1);
    return NULL;
}

/*
 * Samples of anything but a clock have unequal periods, down to 1 in a new thread, so a count is
 * the stack's weight in average samples. What rounding leaves over goes to the next stack.
 */
static uint64_t take_count(struct folding *folding, const struct call_node *node)
{
    if (folding->count_per_weight == 1 || !node->self.weight)
        return node->self.weight;
    const uint64_t before = folding->passed_count;
    folding->passed_weight += node->self.weight;
    folding->passed_count =
        (uint64_t)((double)folding->passed_weight * folding->count_per_weight + 0.5);
    return folding->passed_count - before;
}

/* Each function's name as it stands in a line, with the ';' that follows it. */
struct folded_names {
    const struct profile *profile;
    struct buffer text;
    struct name_place {
        size_t offset, size;
    } * places; /* by function; empty until it is needed */
};

static void folded_names_deinit(struct folded_names *names)
{
    buffer_deinit(&names->text);
    free(names->places);
}

static void append_name(struct buffer *line, struct folded_names *names, uint32_t function)
{
    struct name_place *place = &names->places[function];
    if (!place->size) {
        place->offset = names->text.size;
        escape_folded(&names->text, names->profile->functions.items[function].name);
        buffer_append_byte(&names->text, ';');
        place->size = names->text.size - place->offset;
    }
    /* Most names take one step, whereas memcpy() would branch on each one's length. */
    buffer_reserve(&names->text, COPY_STEP_BYTES);
    const uint8_t *from = names->text.data + place->offset;
    uint8_t *to = buffer_reserve(line, place->size + COPY_STEP_BYTES);
    for (size_t done = 0, size = place->size; done < size; done += COPY_STEP_BYTES)
        memcpy(to + done, from + done, COPY_STEP_BYTES);
    line->size += place->size;
}

static void write_lines(const struct view_request *request, struct folding *folding,
                        struct output *output)
{
    const struct call_node *call = &folding->tree.call;
    AUTO_BUFFER struct buffer line = {0};
    AUTO_VECTOR u64_vector size_at_depth = {0};
    CLEANUP(folded_names_deinit)
    struct folded_names names = {
        request->profile,
        .places = NEW_ARRAY(struct name_place, request->profile->functions.count)};
    for (size_t lines = 0;
         lines < request->row_limit && !output->failure && call_tree_next(&folding->tree, true);) {
        if (size_at_depth.count <= call->depth)
            vector_resize(&size_at_depth, call->depth + 1);
        line.size = size_at_depth.items[call->depth - 1];
        append_name(&line, &names, call->function);
        size_at_depth.items[call->depth] = line.size;
        const uint64_t count = take_count(folding, call);
        if (!count)
            continue;
        buffer_append(&output->buffer, line.data, line.size);
        output->buffer.data[output->buffer.size - 1] = ' ';
        buffer_append_decimal(&output->buffer, count);
        buffer_append_byte(&output->buffer, '\n');
        output_drain(output);
        lines++;
    }
}

static void write_rows(const struct view_request *request, struct folding *folding,
                       struct data_writer *writer)
{
    const struct call_node *call = &folding->tree.call;
    CLEANUP(arena_deinit) struct arena scratch = {0};
    AUTO_VECTOR string_vector path = {0};
    CLEANUP(stitched_calls_deinit) struct stitched_calls stitched;
    stitched_calls_init(&stitched, request->query, &folding->costs, (struct call_tree_shape){0});
    while (writer->row_count < request->row_limit && !writer->output->failure &&
           call_tree_next(&folding->tree, true)) {
        path.count = call->depth - 1;
        vector_push(&path, request->profile->functions.items[call->function].name);
        const uint64_t count = take_count(folding, call);
        const struct cost stitched_cost = stitched_calls_next(&stitched, call).self;
        if (!count && !call->self.samples)
            continue;
        const struct folded_row row = {
            .stack = table_of_strings(&scratch, path.items, path.count),
            .count = number_cell(count),
            .self_samples = number_cell(cost_samples(&folding->costs, call->self)),
            .self_ns = number_cell(cost_ns(&folding->costs, call->self)),
            .values = value_cells(call->self, call->total),
            .stitched_pct = real_cell(cost_pct(&folding->costs, stitched_cost)),
        };
        data_writer_add(writer, &row);
        arena_reset(&scratch);
    }
}

static struct error *write_folded(const struct view_request *request, struct document *document,
                                  struct output *output)
{
    CLEANUP(folding_deinit) struct folding folding = {0};
    TRY(fold(request, document, &folding));
    call_tree_start(&folding.tree, 0);
    if (request->format == FORMAT_TEXT) {
        write_lines(request, &folding, output);
        return NULL;
    }
    TABLE_ADD_VALUES(DOCUMENT_ROWS(document, columns), folded_row, values, folding.costs.measure);
    TABLE_ADD_STITCHED(document->rows, folded_row);
    struct data_writer writer;
    data_writer_begin(&writer, document, request->format, output);
    write_rows(request, &folding, &writer);
    data_writer_end(&writer);
    return NULL;
}

const struct view folded_view = {
    .name = "folded",
    .summary = "one line a stack, as flame graph tools read them",
    .weights = ALL_WEIGHTS,
    .needs_only_calls = true,
    .write = write_folded,
    .writes_data = true,
};
