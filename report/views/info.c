/* Where, when and how a recording was made, and where its names came from. */
#include "common/view/caption.h"
#include "report/views/views.h"

struct input_row {
    const char *file;
    struct number_cell size_bytes;
    const char *target;
    const struct table *command;
    const char *started;
    struct number_cell duration_ns;
    const char *ended;
    struct number_cell exit_status;
    const char *host;
    const char *kernel;
    const char *arch;
    const char *cpu_model;
    struct number_cell cpu_count;
    const char *scope;
    const char *call_graph;
    struct number_cell stack_copy_bytes;
    const char *embed;
    const char *recorder;
    struct number_cell recorder_cpu_ns;
    const char *converted_from;
    struct number_cell offset_ns;
    struct real_cell cost_pct;
};

/* clang-format off */
#define INPUT_COLUMNS(row, path) \
    PART_COLUMN(row, path, file, "File", COLUMN_TEXT), \
    PART_COLUMN(row, path, size_bytes, "Size", COLUMN_SIZE), \
    PART_COLUMN(row, path, target, "Target", COLUMN_TEXT), \
    PART_COLUMN(row, path, command, NULL, COLUMN_LIST), \
    PART_COLUMN(row, path, started, "Started", COLUMN_TEXT), \
    PART_COLUMN(row, path, duration_ns, "Run time", COLUMN_DURATION), \
    PART_COLUMN(row, path, ended, "Ended", COLUMN_TEXT), \
    PART_COLUMN(row, path, exit_status, "Exit status", COLUMN_ID), \
    PART_COLUMN(row, path, host, "Host", COLUMN_TEXT), \
    PART_COLUMN(row, path, kernel, "Kernel", COLUMN_TEXT), \
    PART_COLUMN(row, path, arch, "Architecture", COLUMN_TEXT), \
    PART_COLUMN(row, path, cpu_model, "CPU", COLUMN_TEXT), \
    PART_COLUMN(row, path, cpu_count, "CPUs", COLUMN_COUNT), \
    PART_COLUMN(row, path, scope, "Scope", COLUMN_TEXT), \
    PART_COLUMN(row, path, call_graph, "Call graph", COLUMN_TEXT), \
    PART_COLUMN(row, path, stack_copy_bytes, "Stack copy", COLUMN_SIZE), \
    PART_COLUMN(row, path, embed, "Embedded", COLUMN_TEXT), \
    PART_COLUMN(row, path, recorder, "Recorder", COLUMN_TEXT), \
    PART_COLUMN(row, path, recorder_cpu_ns, "Recorder's CPU", COLUMN_DURATION), \
    PART_COLUMN(row, path, converted_from, "Converted from", COLUMN_TEXT), \
    PART_COLUMN(row, path, offset_ns, NULL, COLUMN_DURATION), \
    PART_COLUMN(row, path, cost_pct, "Estimated cost", COLUMN_PERCENT)
/* clang-format on */

static const struct column input_columns[] = {INPUT_COLUMNS(input_row, )};

struct info_members {
    struct input_row first; /* it also stands at the top, as there is seldom a second */
    const struct table *inputs;
    const struct table *events;
    const struct table *measures;
};

static const struct column member_columns[] = {
    INPUT_COLUMNS(info_members, first.),
    DATA_COLUMN(info_members, inputs, COLUMN_TABLE),
    DATA_COLUMN(info_members, events, COLUMN_TABLE),
    DATA_COLUMN(info_members, measures, COLUMN_TABLE),
};

struct event_row {
    const char *event;
    struct number_cell frequency_hz;
    struct number_cell period;
    struct number_cell samples;
    struct number_cell counted;
    struct flag_cell stacks;
};

static const struct column event_columns[] = {
    COLUMN(event_row, event, "Event", COLUMN_TEXT),
    COLUMN(event_row, frequency_hz, "Hz", COLUMN_COUNT),
    COLUMN(event_row, period, "Period", COLUMN_COUNT),
    COLUMN(event_row, samples, "Samples", COLUMN_COUNT),
    COLUMN(event_row, counted, "Counted", COLUMN_COUNT),
    COLUMN(event_row, stacks, "Stacks", COLUMN_FLAG),
};

struct measure_row {
    const char *name;
    const char *unit;
    struct flag_cell level;
};

static const struct column measure_columns[] = {
    COLUMN(measure_row, name, "Name", COLUMN_TEXT),
    COLUMN(measure_row, unit, "Unit", COLUMN_TEXT),
    DATA_COLUMN(measure_row, level, COLUMN_FLAG),
};

struct module_row {
    const char *module;
    const char *path;
    const char *kind;
    const char *build_id;
    const char *symbols;
    const char *lines;
    const char *producer;
    const struct table *tried;
};

static const struct column module_columns[] = {
    DATA_COLUMN(module_row, module, COLUMN_TEXT),
    DATA_COLUMN(module_row, path, COLUMN_PATH),
    DATA_COLUMN(module_row, kind, COLUMN_TEXT),
    COLUMN(module_row, build_id, "build id", COLUMN_TEXT),
    COLUMN(module_row, symbols, "names", COLUMN_TEXT),
    COLUMN(module_row, lines, "lines", COLUMN_TEXT),
    COLUMN(module_row, producer, "built by", COLUMN_TEXT),
    DATA_COLUMN(module_row, tried, COLUMN_LIST),
};

static const char *const scopes[] = {"all", "user", "kernel"};
static const char *const call_graphs[] = {"dwarf", "fp", "none"};
static const char *const embeds[] = {"names", "lines", "code", "all"};
static const char *const module_kinds[] = {"unknown", "elf", "kernel", "vdso", "jit", "symbolic"};
static const char *const endings[] = {"target-exited", "duration", "signal",   "size-limit",
                                      "error",         "rotated",  "triggered"};

/* A newer recorder may know more of them. */
#define WORD(words, index) ((index) < ARRAY_COUNT(words) ? (words)[index] : NULL)

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static double estimated_pct(const struct status_record *status)
{
    if (!status->cost_ns || !status->cpu_time_ns || status->cpu_time_ns == NOT_MEASURED)
        return NAN;
    return fmin(100, 100 * (double)status->cost_ns / (double)status->cpu_time_ns);
}

static void add_input(struct table *inputs, const struct input *input)
{
    const struct header_record *header = input->header;
    struct arena *arena = inputs->arena;
    struct input_row *row = TABLE_ADD(
        inputs, input_row, .file = input->name, .size_bytes = number_cell(input->size_bytes),
        .target = input_caption(arena, input),
        .command = table_of_strings(arena, header->command.items, header->command.count),
        .started = start_caption(arena, input), .duration_ns = nonzero_cell(input->duration_ns),
        .ended = input->end ? WORD(endings, input->end->reason) : NULL,
        .exit_status = number_cell(input->end ? input->end->exit_status : NOT_MEASURED),
        .host = unless_empty(header->host), .kernel = unless_empty(header->kernel),
        .arch = unless_empty(header->arch), .cpu_model = unless_empty(header->cpu_model),
        .cpu_count = nonzero_cell(header->cpu_count), .scope = WORD(scopes, header->scope),
        .call_graph = WORD(call_graphs, header->call_graph),
        .stack_copy_bytes = nonzero_cell(header->stack_copy_bytes),
        .embed = WORD(embeds, header->embed), .recorder = unless_empty(header->recorder),
        .recorder_cpu_ns = number_cell(input->status->recorder_cpu_ns),
        .converted_from = unless_empty(header->converted_from),
        .offset_ns = number_cell(input->offset_ns),
        .cost_pct = real_cell(estimated_pct(input->status)));
    if (!input_tells_method(input))
        row->ended = row->scope = row->call_graph = row->embed = NULL;
}

static void add_module(struct table *rows, const struct module *module)
{
    static const struct module_symbols_record nothing = {0};
    const struct module_symbols_record *symbols = module->symbols ? module->symbols : &nothing;
    AUTO_BUFFER struct buffer build_id = {0};
    buffer_append_hex(&build_id, module->build_id);
    TABLE_ADD(rows, module_row, .module = module->name, .path = module->path,
              .kind = WORD(module_kinds, module->kind),
              .build_id = unless_empty(arena_string(rows->arena, buffer_string(&build_id))),
              .symbols = unless_empty(symbols->names_from),
              .lines = unless_empty(symbols->lines_from),
              .producer = unless_empty(symbols->producer),
              .tried = table_of_strings(rows->arena, symbols->tried.items, symbols->tried.count));
}

static struct table *measure_table(const struct query *query, struct arena *arena)
{
    struct table *table = TABLE_CREATE(arena, measure_columns);
    VECTOR_EACH (measure, &query->measures)
        TABLE_ADD(table, measure_row, .name = measure->name, .unit = measure->unit,
                  .level = flag_cell(query->profile->events.items[measure->event].flags &
                                     EVENT_IS_LEVEL));
    return table;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    struct table *inputs = TABLE_CREATE(&document->arena, input_columns);
    VECTOR_EACH (input, &profile->inputs)
        add_input(inputs, input);

    struct table *events = TABLE_CREATE(&document->arena, event_columns);
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        TABLE_ADD(events, event_row, .event = event->name,
                  .frequency_hz = nonzero_cell(event->frequency_hz),
                  .period = nonzero_cell(event->period),
                  .samples = number_cell(event->flags & EVENT_IS_UNCOUNTED ? NOT_MEASURED
                                                                           : event->census.samples),
                  .counted = number_cell(event->total), .stacks = flag_cell(!event->leaf_only));
    }
    *DOCUMENT_MEMBERS(document, info_members, member_columns) =
        (struct info_members){.first = *TABLE_AT(inputs, input_row, 0),
                              .inputs = inputs,
                              .events = events,
                              .measures = measure_table(request->query, &document->arena)};
    for (size_t i = 0; i < document->members->column_count; i++)
        document->members->columns[i].heading = NULL; /* people read them in `inputs` */

    DOCUMENT_ROWS(document, module_columns);
    for (size_t i = 1; i < profile->modules.count; i++)
        add_module(document->rows, &profile->modules.items[i]);
    return NULL;
}

static void print_module(const struct table *rows, size_t row, struct output *output)
{
    const struct module_row *module = TABLE_AT(rows, module_row, row);
    screen_print(output, STYLE_ACCENT, "  %s", module->path);
    screen_end_line(output);
    screen_fields(output, rows, row, 4);
    const struct table *tried = module->tried;
    for (size_t i = 0; i < tried->row_count; i++) {
        screen_print(output, STYLE_DIM, "    %-10s%s", i ? "" : "tried",
                     TABLE_AT(tried, text_item, i)->text);
        screen_end_line(output);
    }
}

static void print(const struct document *document, struct output *output)
{
    const struct table *inputs = MEMBERS_OF(document, info_members)->inputs;
    for (size_t row = 0; row < inputs->row_count; row++) {
        if (row)
            screen_end_line(output);
        screen_fields(output, inputs, row, 0);
    }
    screen_heading(output, "Events");
    screen_table(output, MEMBERS_OF(document, info_members)->events, 2);
    screen_heading(output, "Measures, for --weight");
    screen_table(output, MEMBERS_OF(document, info_members)->measures, 2);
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
