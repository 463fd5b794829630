/* One sample a line, streamed. */
#include "common/profile/passes.h"
#include "common/render/escape.h"
#include "report/views/views.h"

#include <inttypes.h>

static const struct column columns[] = {
    {"time_ns", NULL, COLUMN_DURATION}, {"pid", NULL, COLUMN_ID},
    {"tid", NULL, COLUMN_ID},           {"cpu", NULL, COLUMN_ID},
    {"stack", NULL, COLUMN_LIST},       {"thread", NULL, COLUMN_TEXT},
    {"period", NULL, COLUMN_COUNT},     {"self_ns", NULL, COLUMN_DURATION},
    {"stitched", NULL, COLUMN_FLAG},    {"host", NULL, COLUMN_TEXT},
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
    TABLE_ROW(
        table, value_number(input->imported ? NOT_MEASURED : sample->time_ns),
        value_number(has_thread ? thread->pid : NOT_MEASURED),
        value_number(has_thread ? thread->tid : NOT_MEASURED),
        value_number(sample->cpu == CPU_UNKNOWN ? NOT_MEASURED : sample->cpu),
        value_table(table_of_strings(&stream->arena, stream->names.items, stream->names.count)),
        value_text(thread->name), value_number(sample->period),
        value_number(profile->events.items[sample->event].is_time ? sample->weight : NOT_MEASURED),
        value_flag(sample->stitched), value_text(input->header->host));
    return table;
}

static void append_text(struct buffer *line, const struct table *table)
{
    const struct value time = table_get(table, 0, "time_ns");
    if (time.present)
        buffer_printf(line, "%" PRIu64 ".%06" PRIu64, time.number / NS_PER_S,
                      time.number % NS_PER_S / NS_PER_US);
    else
        buffer_append_byte(line, '-');
    static const char *const ids[] = {"pid", "tid", "cpu"};
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        buffer_append_byte(line, ' ');
        screen_append_value(line, COLUMN_ID, table_get(table, 0, ids[i]));
    }
    buffer_append_byte(line, ' ');
    list_append_joined(line, table_get(table, 0, "stack").table, ";");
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
            append_text(buffer, table);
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
