/* One sample a line, streamed. */
#include "common/profile/passes.h"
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
    const bool has_thread = sample->thread && !input->imported;
    arena_reset(&stream->arena);
    struct table *table = TABLE_CREATE(&stream->arena, columns);
    TABLE_ADD(table, sample_row,
              .time_ns = number_cell(input->imported ? NOT_MEASURED : sample->time_ns),
              .pid = number_cell(has_thread ? thread->pid : NOT_MEASURED),
              .tid = number_cell(has_thread ? thread->tid : NOT_MEASURED),
              .cpu = number_cell(sample->cpu == CPU_UNKNOWN ? NOT_MEASURED : sample->cpu),
              .stack = table_of_strings(&stream->arena, stream->names.items, stream->names.count),
              .thread = thread->name, .period = number_cell(sample->period),
              .self_ns = number_cell(profile->events.items[sample->event].is_time ? sample->weight
                                                                                  : NOT_MEASURED),
              .stitched = flag_cell(sample->stitched), .host = input->header->host);
    return table;
}

static void append_text(struct buffer *line, const struct sample_row *row)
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
            append_text(buffer, TABLE_AT(table, sample_row, 0));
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
    profile_each_sample(request->profile, request->profile->event, write_sample, &stream);
    arena_deinit(&stream.arena);
    vector_deinit(&stream.locations);
    vector_deinit(&stream.names);
    return stream.lines ? NULL : explain_no_samples(request->profile);
}

const struct view samples_view = {
    .name = "samples",
    .summary = "one sample a line: seconds, pid, tid, CPU and stack",
    .write = write_samples,
    .writes_data = true,
};
