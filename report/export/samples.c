/* One sample a line, streamed. */
#include "common/query/filter.h"
#include "common/render/escape.h"
#include "report/views/views.h"

#include <inttypes.h>

struct sample_row {
    struct number_cell time_ns;
    struct number_cell pid;
    struct number_cell tid;
    struct number_cell cpu;
    const struct table *stack;
    const char *thread;
    struct number_cell period;
    struct number_cell self_ns;
    struct flag_cell stitched;
    const char *host;
    struct number_cell data_address;
    struct number_cell samples;
    struct number_cell self_value;
};

static const struct column columns[] = {
    DATA_COLUMN(sample_row, time_ns, COLUMN_DURATION),
    DATA_COLUMN(sample_row, pid, COLUMN_ID),
    DATA_COLUMN(sample_row, tid, COLUMN_ID),
    DATA_COLUMN(sample_row, cpu, COLUMN_ID),
    DATA_COLUMN(sample_row, stack, COLUMN_LIST),
    DATA_COLUMN(sample_row, thread, COLUMN_TEXT),
    DATA_COLUMN(sample_row, period, COLUMN_COUNT),
    DATA_COLUMN(sample_row, self_ns, COLUMN_DURATION),
    DATA_COLUMN(sample_row, stitched, COLUMN_FLAG),
    DATA_COLUMN(sample_row, host, COLUMN_TEXT),
    DATA_COLUMN(sample_row, data_address, COLUMN_ADDRESS),
    DATA_COLUMN(sample_row, samples, COLUMN_COUNT),
};

struct stream {
    const struct view_request *request;
    struct output *output;
    size_t lines;
    struct arena arena; /* of one line */
    u32_vector locations;
    string_vector names;
};

static struct table *describe(struct stream *stream, const struct profile_sample *sample)
{
    const struct profile *profile = stream->request->profile;
    stack_locations(profile, sample->stack, &stream->locations);
    stream->names.count = 0;
    VECTOR_EACH (location, &stream->locations)
        vector_push(&stream->names,
                    profile->functions.items[profile->locations.items[*location].function].name);

    const struct input *input = &profile->inputs.items[sample->input];
    const struct thread *thread = &profile->threads.items[sample->thread];
    const bool has_thread = thread_has_ids(profile, sample->thread);
    const struct measure *measure = stream->request->query->sampled;
    arena_reset(&stream->arena);
    struct table *table = TABLE_CREATE(&stream->arena, columns);
    if (!measure->quantity->is_time)
        table_add_columns(table, &(struct column)DATA_COLUMN(sample_row, self_value, COLUMN_COUNT),
                          1);
    TABLE_ADD(
        table, sample_row,
        .time_ns = number_cell(input->header->lacks & LACKS_TIMES ? NOT_MEASURED : sample->time_ns),
        .pid = number_cell(has_thread ? thread->pid : NOT_MEASURED),
        .tid = number_cell(has_thread ? thread->tid : NOT_MEASURED),
        .cpu = number_cell(sample->cpu == CPU_UNKNOWN ? NOT_MEASURED : sample->cpu),
        .stack = table_of_strings(&stream->arena, stream->names.items, stream->names.count),
        .thread = thread->name, .period = number_cell(sample->period),
        .self_ns = number_cell(measure->quantity->is_time ? sample->cost.weight : NOT_MEASURED),
        .stitched = flag_cell(sample->stitched), .host = input->header->host,
        .data_address = nonzero_cell(sample->data_address),
        .samples = number_cell(measure->is_counted ? sample->cost.samples : NOT_MEASURED),
        .self_value = number_cell(sample->cost.weight));
    return table;
}

static void append_text(struct buffer *line, const struct sample_row *row,
                        const struct measure *measure)
{
    const uint64_t time_ns = cell_number(row->time_ns);
    if (cell_known(row->time_ns))
        buffer_printf(line, "%" PRIu64 ".%06" PRIu64, time_ns / NS_PER_S,
                      time_ns % NS_PER_S / NS_PER_US);
    else
        buffer_append_byte(line, '-');
    const struct number_cell ids[] = {row->pid, row->tid, row->cpu};
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        buffer_append_byte(line, ' ');
        screen_append_value(line, COLUMN_ID, value_number(cell_number(ids[i])));
    }
    buffer_append_byte(line, ' ');
    list_append_joined(line, row->stack, ";");
    if (measure->is_amount)
        buffer_printf(line, " [%s]", measure_format(measure, cell_number(row->self_value)).text);
    else if (cell_known(row->samples) && cell_number(row->samples) > 1)
        buffer_printf(line, " [%" PRIu64 " samples]", cell_number(row->samples));
}

static void write_sample(void *context, const struct profile_sample *sample)
{
    struct stream *stream = context;
    const enum format format = stream->request->format;
    if (sample->hidden || stream->lines >= stream->request->row_limit || stream->output->failure)
        return;
    struct buffer *buffer = &stream->output->buffer;
    const struct table *table = describe(stream, sample);
    if (format == FORMAT_TEXT || format == FORMAT_JSON) {
        if (format == FORMAT_JSON)
            json_append_row(buffer, table, 0);
        else
            append_text(buffer, TABLE_AT(table, sample_row, 0), stream->request->query->sampled);
        buffer_append_byte(buffer, '\n');
    } else {
        if (!stream->lines)
            separated_append_header(buffer, table, format);
        separated_append_row(buffer, table, 0, format);
    }
    stream->lines++;
    output_drain(stream->output);
}

static struct error *write_samples(const struct view_request *request,
                                   UNUSED struct document *document, struct output *output)
{
    struct stream stream = {request, output};
    query_each_sample(request->query, request->query->event, write_sample, &stream);
    arena_deinit(&stream.arena);
    vector_deinit(&stream.locations);
    vector_deinit(&stream.names);
    return stream.lines ? NULL : explain_no_samples(request->query);
}

const struct view samples_view = {
    .name = "samples",
    .summary = "one sample a line: seconds, pid, tid, CPU and stack",
    .weights = SAMPLED_WEIGHTS,
    .write = write_samples,
    .writes_data = true,
};
