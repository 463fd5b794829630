/* One screen on all that was recorded, put together from the other views. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/profile/trust.h"
#include "common/query/filter.h"
#include "common/view/caption.h"
#include "common/view/runs.h"
#include "report/views/advice_rows.h"
#include "report/views/branches.h"
#include "report/views/heap_rows.h"
#include "report/views/locks_rows.h"
#include "report/views/locks_text.h"
#include "report/views/memory_error_rows.h"
#include "report/views/summary_jvm.h"
#include "report/views/summary_trust.h"
#include "report/views/topdown_rows.h"
#include "report/views/views.h"
#include "report/views/waits.h"

#define TOP_ROWS 10

#define BRIEF_ROWS 3

struct summary_members {
    const char *command;
    const char *recorded;
    struct number_cell duration_ns;
    struct number_cell mean_run_ns;
    struct number_cell paused_ns;
    struct number_cell exit_status;
    struct number_cell cpu_time_ns;
    struct real_cell cpus_busy;
    struct number_cell cycles;
    struct number_cell instructions;
    struct real_cell ipc;
    const char *sampling;
    const char *total;
    const struct table *modules;
    const struct table *threads;
    const struct table *locks;
    const struct table *waits;
    const struct table *jobs;
    const struct table *heap;
    const struct table *leaks;
    const struct table *topdown;
    const struct table *branches;
    const struct table *memory_errors;
    const struct table *data;
    const struct table *gc;
    const struct table *drops;
    const struct table *capacity;
    const struct table *io;
    const struct table *disks;
    const struct table *trust;
    const struct table *advice;
    const struct table *jvm;
};

static const struct column fact_columns[] = {
    COLUMN(summary_members, command, "Profile of", COLUMN_TEXT),
    SCREEN_COLUMN(summary_members, recorded, "Recorded", COLUMN_TEXT),
    COLUMN(summary_members, duration_ns, "Run time", COLUMN_DURATION),
    COLUMN(summary_members, mean_run_ns, "Each run", COLUMN_DURATION),
    COLUMN(summary_members, paused_ns, "Paused", COLUMN_DURATION),
    SCREEN_COLUMN(summary_members, exit_status, "Exit status", COLUMN_ID),
    COLUMN(summary_members, cpu_time_ns, "CPU time", COLUMN_DURATION),
    COLUMN(summary_members, cpus_busy, "CPUs busy", COLUMN_REAL),
    COLUMN(summary_members, cycles, "Cycles", COLUMN_MAGNITUDE),
    COLUMN(summary_members, instructions, "Instructions", COLUMN_MAGNITUDE),
    COLUMN(summary_members, ipc, "IPC", COLUMN_REAL),
    SCREEN_COLUMN(summary_members, sampling, "Samples", COLUMN_TEXT),
    SCREEN_COLUMN(summary_members, total, "Measure", COLUMN_TEXT),
};
static const struct column closing_columns[] = {
    DATA_COLUMN(summary_members, trust, COLUMN_TABLE),
    DATA_COLUMN(summary_members, advice, COLUMN_TABLE),
    DATA_COLUMN(summary_members, jvm, COLUMN_TABLE),
};

static const struct column lock_columns[] = {
    SCREEN_COLUMN(lock_row, wait_ns, "Wait", COLUMN_DURATION),
    SCREEN_COLUMN(lock_row, lock, "Lock", COLUMN_FUNCTION),
    SCREEN_COLUMN(lock_row, kind, "Kind", COLUMN_TEXT),
    SCREEN_COLUMN(lock_row, contended, "Contended", COLUMN_COUNT),
    SCREEN_COLUMN(lock_row, meaning.role, "Role", COLUMN_TEXT),
};
static const struct column wait_columns[] = {
    SCREEN_COLUMN(wait_reason_row, time.wait_ns, "Wait", COLUMN_DURATION),
    SCREEN_COLUMN(wait_reason_row, reason, "Reason", COLUMN_TEXT),
    SCREEN_COLUMN(wait_reason_row, time.count, "Count", COLUMN_COUNT),
};
static const struct column heap_columns[] = {
    SCREEN_COLUMN(heap_row, alloc_bytes, "Allocated", COLUMN_SIZE),
    SCREEN_COLUMN(heap_row, live_bytes, "Live", COLUMN_SIZE),
    SCREEN_COLUMN(heap_row, site.function, "Function", COLUMN_FUNCTION),
    SCREEN_COLUMN(heap_row, site.source, "Source", COLUMN_PATH),
};
static const struct column branch_columns[] = {
    SCREEN_COLUMN(branch_row, mispredicted, "Misses", COLUMN_COUNT),
    SCREEN_COLUMN(branch_row, mispredict_pct, "Rate", COLUMN_PERCENT),
    SCREEN_COLUMN(branch_row, function, "Function", COLUMN_FUNCTION),
    SCREEN_COLUMN(branch_row, file, "File", COLUMN_PATH),
    SCREEN_COLUMN(branch_row, line, "Line", COLUMN_ID),
};
static const struct column error_columns[] = {
    SCREEN_COLUMN(memory_error_row, count, "Count", COLUMN_COUNT),
    SCREEN_COLUMN(memory_error_row, kind, "Kind", COLUMN_TEXT),
    SCREEN_COLUMN(memory_error_row, site.function, "Function", COLUMN_FUNCTION),
    SCREEN_COLUMN(memory_error_row, site.file, "File", COLUMN_PATH),
    SCREEN_COLUMN(memory_error_row, site.line, "Line", COLUMN_ID),
};

#define BESIDE_ROWS(member) DATA_COLUMN(summary_members, member, COLUMN_TABLE)
#define BRIEF(columns) true, (columns), ARRAY_COUNT(columns)

/* A view with nothing to say leaves its section out. */
static const struct summary_section {
    struct column member; /* without a key for the functions, which are `rows` itself */
    const char *heading;
    const struct view *view;
    const char *by;
    size_t rows;
    bool brief; /* in place of its table, the view's own sentence and just these columns */
    const struct column *columns;
    size_t column_count;
} sections[] = {
    {{0}, "Top functions", &hotspots_view, "function", TOP_ROWS},
    {BESIDE_ROWS(modules), "Top modules", &hotspots_view, "module", TOP_ROWS},
    {BESIDE_ROWS(threads), "Top threads", &hotspots_view, "thread", TOP_ROWS},
    {BESIDE_ROWS(locks), "Locks", &locks_view, "group", BRIEF_ROWS, BRIEF(lock_columns)},
    {BESIDE_ROWS(waits), "Off the CPU", &waits_view, "reason", BRIEF_ROWS, BRIEF(wait_columns)},
    {BESIDE_ROWS(jobs), "Wall time", &threads_view, "job", BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(heap), "Heap", &heap_view, "site", BRIEF_ROWS, BRIEF(heap_columns)},
    {BESIDE_ROWS(leaks), "Leaks", &leaks_view, NULL, BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(topdown), "Top-down", &topdown_view, NULL, SIZE_MAX, .brief = true},
    {BESIDE_ROWS(branches), "Branches", &branches_view, NULL, BRIEF_ROWS, BRIEF(branch_columns)},
    {BESIDE_ROWS(memory_errors), "Memory errors", &memory_errors_view, NULL, BRIEF_ROWS,
     BRIEF(error_columns)},
    {BESIDE_ROWS(data), "Data", &data_view, NULL, BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(gc), "GC", &gc_view, NULL, BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(drops), "Packets", &drops_view, NULL, BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(capacity), "Capacity", &capacity_view, NULL, SIZE_MAX, .brief = true},
    {BESIDE_ROWS(io), "Input and output", &io_view, NULL, BRIEF_ROWS, .brief = true},
    {BESIDE_ROWS(disks), "Disks", &io_view, "device", BRIEF_ROWS, .brief = true},
};

static uint64_t counted(const struct profile *profile, enum event_role role)
{
    VECTOR_EACH (event, &profile->events)
        if (event->role == role)
            return event->total;
    return NOT_MEASURED;
}

static const char *describe_sampling(struct arena *arena, const struct query *query)
{
    const struct profile *profile = query->profile;
    static const char *const scopes[] = {"user and kernel", "user space only", "kernel only"};
    if (!query->event)
        return NULL;
    const struct event *event = &profile->events.items[query->event];
    const enum scope scope = profile->inputs.items[0].header->scope;
    AUTO_BUFFER struct buffer text = {0};
    if (!query->sampled->is_counted)
        return NULL;
    buffer_append_string(&text, format_count(query->census.samples).text);
    if (!string_equal(event->name, query->sampled->items))
        buffer_printf(&text, " of %s", event->name);
    if (event->frequency_hz)
        buffer_printf(&text, " at %s Hz", format_count(event->frequency_hz).text);
    else if (event->period)
        buffer_printf(
            &text, ", one every %s",
            (event->role == EVENT_CLOCK ? format_duration : format_count)(event->period).text);
    if (profile->inputs.count == 1 && input_tells_method(profile->inputs.items) &&
        scope < ARRAY_COUNT(scopes))
        buffer_printf(&text, ", %s", scopes[scope]);
    const struct sampled_part part = profile_sampled_part(profile);
    if (part.name)
        buffer_printf(&text, ": shares leave out the %.0f%% of CPU time in %s", part.rest_pct,
                      part.rest);
    return arena_string(arena, buffer_string(&text));
}

/* What the tables share out, where that is not the CPU time above them. */
static const char *describe_total(struct arena *arena, const struct query *query)
{
    const struct measure *measure = query->sampled;
    if (!measure->is_amount)
        return NULL;
    return arena_format(arena, "%s %s%s",
                        measure_format(measure, query->sums->items[query->event].base.weight).text,
                        measure->phrase, filter_narrows(query) ? ", after the filters" : "");
}

static const char *describe_machine(struct arena *arena, const struct profile *profile)
{
    const struct input *input = profile->inputs.items;
    VECTOR_EACH (other, &profile->inputs)
        input = other->offset_ns < input->offset_ns ? other : input;
    const struct header_record *header = input->header;
    const char *started = start_caption(arena, input);
    if (!profile_is_one_series(profile) || !started)
        return NULL;
    if (!*header->host)
        return started;
    if (input_is_converted(input) && !(*header->arch && header->cpu_count && *header->cpu_model))
        return arena_format(arena, "%s on %s", started, header->host);
    return arena_format(arena, "%s on %s (%s, %u x %s)", started, header->host, header->arch,
                        header->cpu_count, *header->cpu_model ? header->cpu_model : "CPU");
}

static void add_facts(const struct query *query, struct document *document)
{
    const struct profile *profile = query->profile;
    struct arena *arena = &document->arena;
    const struct input *only = profile->inputs.count == 1 ? &profile->inputs.items[0] : NULL;
    const uint64_t cpu_time_ns = profile_trust(profile, query->event).cpu_time_ns;
    const uint64_t cycles = counted(profile, EVENT_CYCLES);
    const uint64_t instructions = counted(profile, EVENT_INSTRUCTIONS);
    const bool has_ipc = cycles != NOT_MEASURED && instructions != NOT_MEASURED;
    const double active_ns = profile_is_one_series(profile) ? recorded_ns(query, false) : NAN;
    *DOCUMENT_MEMBERS(document, summary_members, fact_columns) = (struct summary_members){
        .command = profile_caption(arena, profile),
        .recorded = describe_machine(arena, profile),
        .duration_ns = nonzero_cell(profile->duration_ns),
        .mean_run_ns = number_cell(profile_mean_run_ns(profile)),
        .paused_ns = nonzero_cell(only ? only->status->paused_ns : 0),
        .exit_status = nonzero_cell(only && only->end ? only->end->exit_status : 0),
        .cpu_time_ns = number_cell(cpu_time_ns),
        .cpus_busy = real_cell(cpu_time_ns == NOT_MEASURED ? NAN : (double)cpu_time_ns / active_ns),
        .cycles = number_cell(cycles),
        .instructions = number_cell(instructions),
        .ipc = real_cell(has_ipc ? (double)instructions / (double)cycles : NAN),
        .sampling = describe_sampling(arena, query),
        .total = describe_total(arena, query),
    };
    if (profile_repeat_count(profile) > 1)
        TABLE_COLUMN(document->members, summary_members, duration_ns)->heading = "First to last";
    if (profile_note(profile, "simulated"))
        TABLE_COLUMN(document->members, summary_members, duration_ns)->heading =
            "Run time, simulated";
}

static struct error *add_section(const struct query *query, const struct summary_section *section,
                                 size_t row_limit, struct document *document)
{
    struct document *part = document_add_part(document);
    struct error *error = view_build(section->view, query, section->by, row_limit, part);
    if (error && error->kind == ERROR_NO_DATA && !section->member.key && query->census.samples)
        return error; /* the filters are at fault */
    if (error && !section->member.key)
        document_footnote(document, "No profile: %s.", error->message);
    if (section->member.key) {
        table_add_columns(document->members, &section->member, 1);
        column_set_table(&section->member, TABLE_OBJECT(document->members, summary_members),
                         error ? NULL : part->rows);
    } else {
        document->rows = part->rows;
    }
    if (!error)
        document_copy_warnings(document, part);
    if (error)
        part->title = NULL;
    error_destroy(error);
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct query *query = request->query;
    add_facts(query, document);
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        const bool limit_given = request->all_rows || request->row_limit != SIZE_MAX;
        TRY(add_section(query, &sections[i], limit_given ? request->row_limit : sections[i].rows,
                        document));
    }
    struct summary_members *members = DOCUMENT_MEMBERS(document, summary_members, closing_columns);
    members->jvm = jvm_parts_table(&document->arena, query);
    members->trust = trust_table(&document->arena, query);
    struct document *advice = document_add_part(document);
    AUTO_ERROR struct error *error = view_build(&advice_view, query, NULL, BRIEF_ROWS, advice);
    members->advice = error ? NULL : advice->rows;
    if (filter_narrows(query))
        document_footnote(document, "The tables are filtered; the figures above them and the "
                                    "trust figures are of the whole recording.");
    return NULL;
}

static void print_brief(const struct document *part, const struct summary_section *section,
                        struct output *output)
{
    const char *explanation = TABLE_HOLDS(part->members, topdown_members)
                                  ? MEMBERS_OF(part, topdown_members)->explanation
                                  : NULL;
    screen_paragraph(output, STYLE_PLAIN, 2, "%s", explanation ?: part->title);
    if (!section->column_count)
        return;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *brief = table_select(&arena, part->rows, section->columns, section->column_count);
    /* Idle waits come after the locks, and would read as contention. */
    if (TABLE_HOLDS(brief, lock_row))
        brief->row_count = count_contended_locks(brief);
    screen_table(output, brief, 2);
}

static void print_advice(const struct table *rows, struct output *output)
{
    screen_heading(output, "Advice");
    for (size_t row = 0; row < rows->row_count; row++) {
        screen_print(output, STYLE_BOLD, "  %zu. ", row + 1);
        screen_wrap(output, STYLE_PLAIN, 5, TABLE_AT(rows, advice_row, row)->finding);
    }
    screen_paragraph(output, STYLE_DIM, 2, "'kreport advice' has the evidence, and what to try.");
}

static void print(const struct document *document, struct output *output)
{
    const struct summary_members *members = MEMBERS_OF(document, summary_members);
    screen_fields(output, document->members, 0, 0);
    if (members->jvm)
        jvm_parts_print(members->jvm, output);
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        const struct document *part = document->parts.items[i];
        if (!part->title)
            continue;
        screen_heading(output, "%s", sections[i].heading);
        if (sections[i].brief)
            print_brief(part, &sections[i], output);
        else
            screen_table(output, part->rows, 2);
    }
    if (document->rows->row_count)
        trust_print(members->trust, output);
    if (members->advice && members->advice->row_count)
        print_advice(members->advice, output);
}

const struct view summary_view = {
    .name = "summary",
    .summary = "one screen on all that was recorded (the default)",
    .weights = SAMPLED_WEIGHTS,
    .build = build,
    .print = print,
};
