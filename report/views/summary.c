/* One screen on all that was recorded, put together from the other views. */
#include "common/cli/units.h"
#include "common/profile/filter.h"
#include "common/profile/trust.h"
#include "common/view/caption.h"
#include "report/views/summary_trust.h"
#include "report/views/views.h"

#define TOP_ROWS 10

#define BRIEF_ROWS 3

static const struct column lock_columns[] = {
    {"wait_ns", "Wait"}, {"lock", "Lock"}, {"kind", "Kind"}, {"contended", "Contended"}, {0}};
static const struct column wait_columns[] = {
    {"wait_ns", "Wait"}, {"reason", "Reason"}, {"count", "Count"}, {0}};
static const struct column branch_columns[] = {
    {"mispredicted", "Misses"}, {"mispredict_pct", "Rate"}, {"function", "Function"},
    {"file", "File"},           {"line", "Line"},           {0}};
static const struct column no_columns[] = {{0}};

/* A view with nothing to say leaves its section out. */
static const struct section {
    const char *key; /* beside `rows` in JSON; the functions are `rows` itself */
    const char *heading;
    const struct view *view;
    const char *by;
    size_t rows;
    const struct column *brief; /* after the view's own sentence, just these; NULL for its table */
} sections[] = {
    {NULL, "Top functions", &hotspots_view, "function", TOP_ROWS},
    {"modules", "Top modules", &hotspots_view, "module", TOP_ROWS},
    {"threads", "Top threads", &hotspots_view, "thread", TOP_ROWS},
    {"locks", "Locks", &locks_view, NULL, BRIEF_ROWS, lock_columns},
    {"waits", "Off the CPU", &waits_view, "reason", BRIEF_ROWS, wait_columns},
    {"topdown", "Top-down", &topdown_view, NULL, SIZE_MAX, no_columns},
    {"branches", "Branches", &branches_view, NULL, BRIEF_ROWS, branch_columns},
};

static uint64_t counted(const struct profile *profile, enum event_role role)
{
    VECTOR_EACH (event, &profile->events)
        if (event->role == role)
            return event->total;
    return NOT_MEASURED;
}

static const char *describe_sampling(struct arena *arena, const struct profile *profile)
{
    static const char *const scopes[] = {"user and kernel", "user space only", "kernel only"};
    if (!profile->event)
        return NULL;
    const struct event *event = &profile->events.items[profile->event];
    const enum scope scope = profile->inputs.items[0].header->scope;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s of %s", format_count(profile->census.samples).text, event->name);
    if (event->frequency_hz)
        buffer_printf(&text, " at %s Hz", format_count(event->frequency_hz).text);
    else if (event->period)
        buffer_printf(
            &text, ", one every %s",
            (event->role == EVENT_CLOCK ? format_duration : format_count)(event->period).text);
    if (profile->inputs.count == 1 && scope < ARRAY_COUNT(scopes))
        buffer_printf(&text, ", %s", scopes[scope]);
    return arena_string(arena, buffer_string(&text));
}

static const char *describe_machine(struct arena *arena, const struct profile *profile)
{
    const struct input *input = &profile->inputs.items[0];
    const struct header_record *header = input->header;
    const char *started = start_caption(arena, input);
    if (profile->inputs.count > 1 || !started)
        return NULL;
    return arena_format(arena, "%s on %s (%s, %u x %s)", started, header->host, header->arch,
                        header->cpu_count, header->cpu_model);
}

static void add_facts(const struct profile *profile, struct document *document)
{
    struct arena *arena = &document->arena;
    const struct input *only = profile->inputs.count == 1 ? &profile->inputs.items[0] : NULL;
    const uint64_t cpu_time_ns = profile_trust(profile).cpu_time_ns;
    const uint64_t cycles = counted(profile, EVENT_CYCLES);
    const uint64_t instructions = counted(profile, EVENT_INSTRUCTIONS);
    const bool has_ipc = cycles != NOT_MEASURED && instructions != NOT_MEASURED;
    const double active_ns =
        only ? (double)only->duration_ns - (double)only->status->paused_ns : NAN;
    const struct {
        struct column column;
        struct value value;
    } facts[] = {
        {{"command", "Profile of", COLUMN_TEXT}, value_text(profile_caption(arena, profile))},
        {{NULL, "Recorded", COLUMN_TEXT}, value_text(describe_machine(arena, profile))},
        {{"duration_ns", profile_note(profile, "simulated") ? "Run time, simulated" : "Run time",
          COLUMN_DURATION},
         value_nonzero(profile->duration_ns)},
        {{"paused_ns", "Paused", COLUMN_DURATION},
         value_nonzero(only ? only->status->paused_ns : 0)},
        {{NULL, "Exit status", COLUMN_ID},
         value_nonzero(only && only->end ? only->end->exit_status : 0)},
        {{"cpu_time_ns", "CPU time", COLUMN_DURATION}, value_number(cpu_time_ns)},
        {{"cpus_busy", "CPUs busy", COLUMN_REAL},
         value_real(cpu_time_ns == NOT_MEASURED ? NAN : (double)cpu_time_ns / active_ns)},
        {{"cycles", "Cycles", COLUMN_MAGNITUDE}, value_number(cycles)},
        {{"instructions", "Instructions", COLUMN_MAGNITUDE}, value_number(instructions)},
        {{"ipc", "IPC", COLUMN_REAL},
         value_real(has_ipc ? (double)instructions / (double)cycles : NAN)},
        {{NULL, "Samples", COLUMN_TEXT}, value_text(describe_sampling(arena, profile))},
    };
    struct table *members = document->members;
    table_add_row(members, NULL, 0);
    for (size_t i = 0; i < ARRAY_COUNT(facts); i++) {
        const size_t column = table_add_column(members, facts[i].column);
        members->rows[0][column] = facts[i].value;
    }
}

static struct error *add_section(const struct profile *profile, const struct section *section,
                                 size_t row_limit, struct document *document)
{
    struct document *part = document_add_part(document);
    struct error *error = view_build(section->view, profile, section->by, row_limit, part);
    if (error && error->kind == ERROR_NO_DATA && !section->key && profile->census.samples)
        return error; /* the filters are at fault */
    if (error && !section->key)
        document_footnote(document, "No profile: %s.", error->message);
    if (section->key)
        document_set(document, section->key, COLUMN_TABLE, value_table(error ? NULL : part->rows));
    else
        document->rows = part->rows;
    for (size_t row = 0; row < part->warnings->row_count && !error; row++)
        document_warn(document, table_get(part->warnings, row, "code").text, "%s",
                      table_get(part->warnings, row, "message").text);
    if (error)
        part->title = NULL;
    error_destroy(error);
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    add_facts(profile, document);
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        const bool limit_given = request->all_rows || request->row_limit != SIZE_MAX;
        TRY(add_section(profile, &sections[i], limit_given ? request->row_limit : sections[i].rows,
                        document));
    }
    document_set(document, "trust", COLUMN_TABLE,
                 value_table(trust_table(&document->arena, profile)));
    struct document *advice = document_add_part(document);
    AUTO_ERROR struct error *error = view_build(&advice_view, profile, NULL, BRIEF_ROWS, advice);
    document_set(document, "advice", COLUMN_TABLE, value_table(error ? NULL : advice->rows));
    if (filter_narrows(profile))
        document_footnote(document, "The tables are filtered; the figures above them and the "
                                    "trust figures are of the whole recording.");
    return NULL;
}

static void print_brief(const struct document *part, const struct column *wanted,
                        struct output *output)
{
    const struct value explanation = document_get(part, "explanation");
    screen_paragraph(output, STYLE_PLAIN, 2, "%s",
                     explanation.present ? explanation.text : part->title);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *brief = table_create(&arena, NULL, 0);
    /* Idle condition variables come after the locks, and would read as contention. */
    for (size_t row = 0; row < part->rows->row_count && wanted->key; row++)
        if (!table_get(part->rows, row, "idle").number)
            table_add_row(brief, NULL, 0);
    for (; wanted->key; wanted++) {
        const struct column *found = table_column(part->rows, wanted->key);
        const size_t index = table_add_column(
            brief, (struct column){NULL, wanted->heading, found ? found->type : COLUMN_TEXT});
        for (size_t row = 0; row < brief->row_count; row++)
            brief->rows[row][index] = table_get(part->rows, row, wanted->key);
    }
    screen_table(output, brief, 2);
}

static void print_advice(const struct table *rows, struct output *output)
{
    screen_heading(output, "Advice");
    for (size_t row = 0; row < rows->row_count; row++) {
        screen_print(output, STYLE_BOLD, "  %zu. ", row + 1);
        screen_wrap(output, STYLE_PLAIN, 5, table_get(rows, row, "finding").text);
    }
    screen_paragraph(output, STYLE_DIM, 2, "'kreport advice' has the evidence, and what to try.");
}

static void print(const struct document *document, struct output *output)
{
    screen_fields(output, document->members, 0, 0);
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        const struct document *part = document->parts.items[i];
        if (!part->title)
            continue;
        screen_heading(output, "%s", sections[i].heading);
        if (sections[i].brief)
            print_brief(part, sections[i].brief, output);
        else
            screen_table(output, part->rows, 2);
    }
    if (document->rows->row_count)
        trust_print(document_get(document, "trust").table, output);
    const struct value advice = document_get(document, "advice");
    if (advice.present && advice.table->row_count)
        print_advice(advice.table, output);
}

const struct view summary_view = {
    .name = "summary",
    .summary = "one screen on all that was recorded (the default)",
    .build = build,
    .print = print,
};
