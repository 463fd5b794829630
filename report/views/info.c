/* Where, when and how a recording was made, and where its names came from. */
#include "common/view/caption.h"
#include "report/views/views.h"

static const struct column input_columns[] = {
    {"file", "File", COLUMN_TEXT},
    {"size_bytes", "Size", COLUMN_SIZE},
    {"target", "Target", COLUMN_TEXT},
    {"command", NULL, COLUMN_LIST},
    {"started", "Started", COLUMN_TEXT},
    {"duration_ns", "Run time", COLUMN_DURATION},
    {"ended", "Ended", COLUMN_TEXT},
    {"exit_status", "Exit status", COLUMN_ID},
    {"host", "Host", COLUMN_TEXT},
    {"kernel", "Kernel", COLUMN_TEXT},
    {"arch", "Architecture", COLUMN_TEXT},
    {"cpu_model", "CPU", COLUMN_TEXT},
    {"cpu_count", "CPUs", COLUMN_COUNT},
    {"scope", "Scope", COLUMN_TEXT},
    {"call_graph", "Call graph", COLUMN_TEXT},
    {"stack_copy_bytes", "Stack copy", COLUMN_SIZE},
    {"embed", "Embedded", COLUMN_TEXT},
    {"recorder", "Recorder", COLUMN_TEXT},
    {"recorder_cpu_ns", "Recorder's CPU", COLUMN_DURATION},
};

static const struct column event_columns[] = {
    {"event", "Event", COLUMN_TEXT},      {"frequency_hz", "Hz", COLUMN_COUNT},
    {"period", "Period", COLUMN_COUNT},   {"samples", "Samples", COLUMN_COUNT},
    {"counted", "Counted", COLUMN_COUNT}, {"stacks", "Stacks", COLUMN_FLAG},
};

static const struct column module_columns[] = {
    {"module", NULL, COLUMN_TEXT},         {"path", NULL, COLUMN_PATH},
    {"kind", NULL, COLUMN_TEXT},           {"build_id", "build id", COLUMN_TEXT},
    {"symbols", "names", COLUMN_TEXT},     {"lines", "lines", COLUMN_TEXT},
    {"producer", "built by", COLUMN_TEXT}, {"tried", NULL, COLUMN_LIST},
};

static const char *const scopes[] = {"all", "user", "kernel"};
static const char *const call_graphs[] = {"dwarf", "fp", "none"};
static const char *const embeds[] = {"names", "lines", "code", "all"};
static const char *const module_kinds[] = {"unknown", "elf", "kernel", "vdso", "jit"};
static const char *const endings[] = {"target-exited", "duration", "signal", "size-limit", "error"};

/* A newer recorder may know more of them. */
#define WORD(words, index) value_text((index) < ARRAY_COUNT(words) ? (words)[index] : NULL)

static struct value unless_empty(const char *text)
{
    return value_text(text && *text ? text : NULL);
}

static void add_input(struct table *inputs, const struct input *input)
{
    const struct header_record *header = input->header;
    struct arena *arena = inputs->arena;
    TABLE_ROW(inputs, value_text(input->name), value_number(input->size_bytes),
              value_text(input_caption(arena, input)),
              value_table(table_of_strings(arena, header->command.items, header->command.count)),
              value_text(start_caption(arena, input)), value_nonzero(input->duration_ns),
              input->end ? WORD(endings, input->end->reason) : VALUE_NULL,
              value_number(input->end ? input->end->exit_status : NOT_MEASURED),
              unless_empty(header->host), unless_empty(header->kernel), unless_empty(header->arch),
              unless_empty(header->cpu_model), value_nonzero(header->cpu_count),
              WORD(scopes, header->scope), WORD(call_graphs, header->call_graph),
              value_nonzero(header->stack_copy_bytes), WORD(embeds, header->embed),
              unless_empty(header->recorder), value_number(input->status->recorder_cpu_ns));
}

static void add_module(struct table *rows, const struct module *module)
{
    static const struct module_symbols_record nothing = {0};
    const struct module_symbols_record *symbols = module->symbols ? module->symbols : &nothing;
    AUTO_BUFFER struct buffer build_id = {0};
    buffer_append_hex(&build_id, module->build_id);
    TABLE_ROW(
        rows, value_text(module->name), value_text(module->path), WORD(module_kinds, module->kind),
        unless_empty(arena_string(rows->arena, buffer_string(&build_id))),
        unless_empty(symbols->names_from), unless_empty(symbols->lines_from),
        unless_empty(symbols->producer),
        value_table(table_of_strings(rows->arena, symbols->tried.items, symbols->tried.count)));
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    struct table *inputs = TABLE_CREATE(&document->arena, input_columns);
    VECTOR_EACH (input, &profile->inputs)
        add_input(inputs, input);
    /* The first input's facts also stand at the top, as there is seldom a second. */
    for (size_t i = 0; i < inputs->column_count; i++)
        document_set(document, inputs->columns[i].key, inputs->columns[i].type, inputs->rows[0][i]);
    document_set(document, "inputs", COLUMN_TABLE, value_table(inputs));

    struct table *events = TABLE_CREATE(&document->arena, event_columns);
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        TABLE_ROW(events, value_text(event->name), value_nonzero(event->frequency_hz),
                  value_nonzero(event->period), value_number(event->samples),
                  value_number(event->total), value_flag(!event->leaf_only));
    }
    document_set(document, "events", COLUMN_TABLE, value_table(events));

    DOCUMENT_ROWS(document, module_columns);
    for (size_t i = 1; i < profile->modules.count; i++)
        add_module(document->rows, &profile->modules.items[i]);
    return NULL;
}

static void print_module(const struct table *rows, size_t row, struct output *output)
{
    screen_print(output, STYLE_ACCENT, "  %s", table_get(rows, row, "path").text);
    screen_end_line(output);
    screen_fields(output, rows, row, 4);
    const struct table *tried = table_get(rows, row, "tried").table;
    for (size_t i = 0; i < tried->row_count; i++) {
        screen_print(output, STYLE_DIM, "    %-10s%s", i ? "" : "tried", tried->rows[i][0].text);
        screen_end_line(output);
    }
}

static void print(const struct document *document, struct output *output)
{
    const struct table *inputs = document_get(document, "inputs").table;
    for (size_t row = 0; row < inputs->row_count; row++) {
        if (row)
            screen_end_line(output);
        screen_fields(output, inputs, row, 0);
    }
    screen_heading(output, "Events");
    screen_table(output, document_get(document, "events").table, 2);
    screen_heading(output, "Modules");
    for (size_t row = 0; row < document->rows->row_count; row++)
        print_module(document->rows, row, output);
}

const struct view info_view = {
    .name = "info",
    .summary = "host, command, events, and where each module's symbols came from",
    .build = build,
    .print = print,
};
