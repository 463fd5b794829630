/* One screen on all that was recorded, put together from the other views. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/profile/trust.h"
#include "common/query/filter.h"
#include "common/view/caption.h"
#include "common/view/runs.h"
#include "report/views/advice_rows.h"
#include "report/views/drops.h"
#include "report/views/summary_jvm.h"
#include "report/views/summary_leaders.h"
#include "report/views/summary_trust.h"
#include "report/views/topdown_rows.h"
#include "report/views/views.h"

#define TOP_ROWS 10
#define BRIEF_ROWS 3
/* In text, the other views' lines take the place of functions, down to so many. */
#define FEWEST_FUNCTIONS 5
#define SHARE_LABEL_WIDTH 13
#define NOTABLE_EXCESS 0.05
#define NOTABLE_SIGMAS 4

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
    bool limit_given;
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

#define BESIDE_ROWS(member) DATA_COLUMN(summary_members, member, COLUMN_TABLE)

enum {
    FUNCTIONS,
    MODULES,
    THREADS,
    FIRST_OTHER_VIEW
};

/* A view without data leaves its section out. In text, each of the other views is its title. */
static const struct summary_section {
    struct column member; /* without a key for the functions, which are `rows` itself */
    const struct view *view;
    const char *by;
    size_t rows;
    leader_teller *tell_leaders;                   /* or NULL */
    bool (*has_news)(const struct document *part); /* NULL if it always has */
} sections[] = {
    [FUNCTIONS] = {{0}, &hotspots_view, "function", TOP_ROWS},
    [MODULES] = {BESIDE_ROWS(modules), &hotspots_view, "module", TOP_ROWS, tell_top_modules},
    [THREADS] = {BESIDE_ROWS(threads), &hotspots_view, "thread", TOP_ROWS, tell_top_threads},
    {BESIDE_ROWS(locks), &locks_view, "group", BRIEF_ROWS, tell_top_locks},
    {BESIDE_ROWS(waits), &waits_view, "reason", BRIEF_ROWS},
    {BESIDE_ROWS(jobs), &threads_view, "job", BRIEF_ROWS},
    {BESIDE_ROWS(heap), &heap_view, "site", BRIEF_ROWS, tell_top_allocator},
    {BESIDE_ROWS(leaks), &leaks_view, NULL, BRIEF_ROWS},
    {BESIDE_ROWS(topdown), &topdown_view, NULL, SIZE_MAX},
    {BESIDE_ROWS(branches), &branches_view, NULL, BRIEF_ROWS, tell_top_branch},
    {BESIDE_ROWS(memory_errors), &memory_errors_view, NULL, BRIEF_ROWS},
    {BESIDE_ROWS(data), &data_view, NULL, BRIEF_ROWS},
    {BESIDE_ROWS(gc), &gc_view, NULL, BRIEF_ROWS},
    {BESIDE_ROWS(drops), &drops_view, NULL, BRIEF_ROWS, .has_news = drops_has_losses},
    {BESIDE_ROWS(capacity), &capacity_view, NULL, SIZE_MAX},
    {BESIDE_ROWS(io), &io_view, NULL, BRIEF_ROWS},
    {BESIDE_ROWS(disks), &io_view, "device", BRIEF_ROWS},
};

static uint64_t counted(const struct profile *profile, enum event_role role)
{
    VECTOR_EACH (event, &profile->events)
        if (event->role == role)
            return event->total;
    return NOT_MEASURED;
}

/* The scheduler and perf's clocks draw the line between two threads at different points. */
static void append_excess(struct buffer *text, const struct query *query)
{
    const struct trust trust = profile_trust(query->profile, query->event);
    const uint64_t sampled_ns = query->sums->items[query->event].base.weight;
    const double chance = NOTABLE_SIGMAS / sqrt((double)MAX(query->census.samples, 1));
    if (trust.complete && trust.cpu_time_ns != NOT_MEASURED &&
        (double)sampled_ns > (double)trust.cpu_time_ns * (1 + MAX(NOTABLE_EXCESS, chance)))
        buffer_printf(text, "; %s by that clock", format_duration(sampled_ns).text);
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
    if (event->role == EVENT_CLOCK)
        append_excess(&text, query);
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
    if (error || (section->has_news && !section->has_news(part)))
        part->title = NULL;
    error_destroy(error);
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct query *query = request->query;
    add_facts(query, document);
    const bool limit_given = request->all_rows || request->row_limit != SIZE_MAX;
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        TRY(add_section(query, &sections[i], limit_given ? request->row_limit : sections[i].rows,
                        document));
    }
    struct summary_members *members = DOCUMENT_MEMBERS(document, summary_members, closing_columns);
    members->limit_given = limit_given;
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

static void print_advice(const struct table *rows, struct output *output)
{
    screen_heading(output, "Advice ('kreport advice' has the evidence, and what to try)");
    for (size_t row = 0; row < rows->row_count; row++) {
        screen_print(output, STYLE_BOLD, "  %zu. ", row + 1);
        screen_wrap(output, STYLE_PLAIN, 5, TABLE_AT(rows, advice_row, row)->finding);
    }
}

static void print_shares(const struct document *document, size_t section, const char *label,
                         struct output *output)
{
    const struct document *part = document->parts.items[section];
    AUTO_BUFFER struct buffer line = {0};
    if (part->title)
        sections[section].tell_leaders(&line, part->rows);
    if (!line.size)
        return;
    screen_field(output, STYLE_BOLD, label, SHARE_LABEL_WIDTH);
    screen_wrap(output, STYLE_PLAIN, SHARE_LABEL_WIDTH, buffer_string(&line));
}

static void print_hotspots(const struct document *document, size_t other_views,
                           struct output *output)
{
    const struct document *part = document->parts.items[FUNCTIONS];
    if (!part->title)
        return;
    struct table shown = *part->rows;
    if (!MEMBERS_OF(document, summary_members)->limit_given)
        shown.row_count =
            count_busy_rows(&shown, TOP_ROWS - MIN(other_views, TOP_ROWS - FEWEST_FUNCTIONS));
    screen_heading(output, "Top functions");
    screen_table(output, &shown, 2);
    screen_end_line(output);
    print_shares(document, MODULES, "Top modules", output);
    print_shares(document, THREADS, "Top threads", output);
}

static void print_other_view(const struct document *part, const struct summary_section *section,
                             const char *name, size_t name_width, struct output *output)
{
    const char *explanation = TABLE_HOLDS(part->members, topdown_members)
                                  ? MEMBERS_OF(part, topdown_members)->explanation
                                  : NULL;
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_string(&line, explanation ?: part->title);
    if (section->tell_leaders)
        section->tell_leaders(&line, part->rows);
    screen_text(output, STYLE_PLAIN, "  ");
    screen_field(output, STYLE_ACCENT, name, name_width + 2);
    screen_wrap(output, STYLE_PLAIN, name_width + 4, buffer_string(&line));
}

static void print(const struct document *document, struct output *output)
{
    const struct summary_members *members = MEMBERS_OF(document, summary_members);
    size_t other_views = 0, name_width = 0;
    for (size_t i = FIRST_OTHER_VIEW; i < ARRAY_COUNT(sections); i++) {
        if (!document->parts.items[i]->title)
            continue;
        other_views++;
        name_width = MAX(name_width, strlen(sections[i].view->name));
    }

    screen_fields(output, document->members, 0, 0);
    if (members->advice && members->advice->row_count)
        print_advice(members->advice, output);
    if (members->jvm)
        jvm_parts_print(members->jvm, output);
    print_hotspots(document, other_views, output);
    if (other_views)
        screen_heading(output, "More in 'kreport VIEW'");
    const struct view *last = NULL;
    for (size_t i = FIRST_OTHER_VIEW; i < ARRAY_COUNT(sections); i++) {
        if (!document->parts.items[i]->title)
            continue;
        const char *name = sections[i].view == last ? "" : sections[i].view->name;
        print_other_view(document->parts.items[i], &sections[i], name, name_width, output);
        last = sections[i].view;
    }
    if (document->rows->row_count)
        trust_print(members->trust, output);
}

const struct view summary_view = {
    .name = "summary",
    .summary = "one screen on all that was recorded (the default)",
    .weights = SAMPLED_WEIGHTS,
    .build = build,
    .print = print,
};
