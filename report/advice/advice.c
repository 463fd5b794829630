/* What is wrong, where, and what to try: the rules' findings, ranked by the time at stake. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/format/network_records.h"
#include "common/guards/memory_errors.h"
#include "common/profile/trust.h"
#include "common/query/filter.h"
#include "common/view/caption.h"
#include "report/advice/phrases.h"
#include "report/advice/unchecked.h"
#include "report/views/advice_rows.h"
#include "report/views/views.h"

#define HIGH_PCT 50
#define MEDIUM_PCT 25
#define NOTABLE_SHARE_OF_RUN 0.25
#define LEAST_SAMPLED_SHARE 0.6
#define NOTABLE_OWN_PCT 5
#define LEAST_OTHER_CPUS 0.5
#define INDENT 3
#define LABEL_WIDTH 10

static const struct rule *const families[] = {
    lock_rules, python_rules,   thread_rules,  pipeline_rules,  code_rules,
    io_rules,   resource_rules, heap_rules,    recording_rules, guard_rules,
    gc_rules,   drop_rules,     waiting_rules, data_rules};

static const char *const severity_names[] = {"note", "low", "medium", "high", "critical"};

static const struct column columns[] = {
    DATA_COLUMN(advice_row, rule, COLUMN_TEXT),
    DATA_COLUMN(advice_row, severity, COLUMN_TEXT),
    DATA_COLUMN(advice_row, finding, COLUMN_TEXT),
    DATA_COLUMN(advice_row, evidence, COLUMN_TEXT),
    DATA_COLUMN(advice_row, suggestion, COLUMN_TEXT),
    DATA_COLUMN(advice_row, function, COLUMN_FUNCTION),
    DATA_COLUMN(advice_row, file, COLUMN_PATH),
    DATA_COLUMN(advice_row, line, COLUMN_ID),
    DATA_COLUMN(advice_row, command, COLUMN_TEXT),
    DATA_COLUMN(advice_row, view, COLUMN_TEXT),
    DATA_COLUMN(advice_row, lock, COLUMN_TEXT),
    DATA_COLUMN(advice_row, at_stake_ns, COLUMN_DURATION),
};

static enum severity severity_of(const struct finding *finding)
{
    if (finding->rule->severity != SEVERITY_BY_SHARE)
        return finding->rule->severity;
    if (finding->share_pct >= HIGH_PCT)
        return SEVERITY_HIGH;
    return finding->share_pct >= MEDIUM_PCT ? SEVERITY_MEDIUM : SEVERITY_LOW;
}

/* What takes no time, as a leak, would otherwise come last however grave it is. */
static enum severity urgency_of(const struct finding *finding)
{
    const enum severity severity = severity_of(finding);
    const bool is_grave_leak = severity == SEVERITY_HIGH && finding->is_of_memory;
    return severity == SEVERITY_CRITICAL || is_grave_leak ? severity : SEVERITY_NOTE;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(urgency_of(b), urgency_of(a)) ?:
           COMPARE(b->at_stake_ns, a->at_stake_ns) ?:
           COMPARE(severity_of(b), severity_of(a)) ?:
           COMPARE(b->share_pct, a->share_pct) ?: strcmp(a->finding, b->finding);
}

static const char *copy_text(struct table *rows, const char *text)
{
    return text ? arena_string(rows->arena, text) : NULL;
}

static void add_row(struct table *rows, const struct profile *profile,
                    const struct finding *finding)
{
    const struct site site = finding->site;
    const bool has_function = site.function >= FUNCTION_FIRST_REAL;
    TABLE_ADD(rows, advice_row, .rule = finding->rule->name,
              .severity = severity_names[severity_of(finding)], .finding = finding->finding,
              .evidence = finding->evidence, .suggestion = finding->suggestion,
              .function = copy_text(
                  rows, has_function ? profile->functions.items[site.function].name : NULL),
              .file = copy_text(rows, profile->files.items[site.file].path),
              .line = nonzero_cell(site.line), .command = finding->more.command,
              .view = finding->more.view, .lock = copy_text(rows, finding->lock),
              .at_stake_ns = nonzero_cell(whole_count(finding->at_stake_ns)));
}

struct advice_members {
    const struct table *not_recorded;
    const char *doubt;
    const struct table *not_checked;
};

static const struct column member_columns[] = {
    DATA_COLUMN(advice_members, not_recorded, COLUMN_LIST),
    DATA_COLUMN(advice_members, doubt, COLUMN_TEXT),
    DATA_COLUMN(advice_members, not_checked, COLUMN_TABLE),
};

/* Why finding nothing would be no all-clear; or NULL. */
static const char *doubt_of(struct advice *advice)
{
    struct evidence *evidence = &advice->evidence;
    const struct off_cpu *off_cpu = evidence_off_cpu(evidence);
    if (profile_note(evidence->profile, "children-left-out"))
        return "Child processes were left out, and may do the work. Record with --children.";
    if (guards_took_all(evidence->profile))
        return "Under --heap-guard=all much of the time is the guards', so the rules that judge by "
               "samples were skipped.";
    if (evidence->sampled_share <= LEAST_SAMPLED_SHARE && !advice->findings.count)
        return "Much of the CPU time was not sampled. Record as root, with --scope all.";
    if (!off_cpu)
        return NULL;
    if (off_cpu->catalog.hidden_runtime)
        return say(advice, "%s's own locks were not measured.", off_cpu->catalog.hidden_runtime);
    const double unknown_ns = (double)off_cpu->role_ns[ROLE_UNKNOWN];
    const double contended_ns = (double)off_cpu->role_ns[ROLE_CONTENTION];
    const double notable_ns = NOTABLE_SHARE_OF_RUN * evidence->duration_ns;
    if (unknown_ns > notable_ns)
        return say(
            advice,
            "%s of waiting is of unknown role, and may be contention. 'kreport waits' shows where.",
            say_time(advice, unknown_ns));
    if (contended_ns > notable_ns && !advice->findings.count)
        return say(advice, "Threads spent %s in contention. 'kreport locks' shows where.",
                   say_time(advice, contended_ns));
    return NULL;
}

static void note_own_cost(struct evidence *evidence, struct document *document)
{
    const double pct =
        evidence_pct(evidence, evidence_activities(evidence)->costs[ACTIVITY_PROFILING]);
    if (pct >= NOTABLE_OWN_PCT)
        document_footnote(document,
                          "%.0f%% of the CPU time is the profiler's, in system calls and switches. "
                          "No finding counts it.",
                          pct);
}

static void note_scope(const struct evidence *evidence, struct document *document)
{
    const struct sampled_part part = profile_sampled_part(evidence->profile);
    if (part.name)
        document_footnote(document, "%.0f%% of the CPU time is in %s, which was not sampled. %s",
                          part.rest_pct, part.rest,
                          filter_narrows(evidence->query)
                              ? "Under a filter, shares are of the rest alone."
                              : "Shares here are of all the CPU time.");
}

static void note_unchecked(struct advice *advice, struct document *document)
{
    struct evidence *evidence = &advice->evidence;
    const struct stack_costs *cpu = &evidence->charges.sampled;
    if (cpu->base.samples && !cpu->measure->is_cpu_time)
        document_footnote(document,
                          "The samples are of %s, not of CPU time, so the rules that judge by "
                          "samples were skipped. %s",
                          evidence->profile->events.items[evidence->query->event].name,
                          input_is_converted(evidence->profile->inputs.items)
                              ? "A recording by krecord has what they need."
                              : "Record without -e for those.");
    struct advice_members *members = DOCUMENT_MEMBERS(document, advice_members, member_columns);
    members->doubt = doubt_of(advice) ?: advice->doubt;
    if (members->doubt && advice->findings.count)
        document_footnote(document, "%s", members->doubt);
    const struct unchecked unchecked =
        unchecked_list(advice, families, ARRAY_COUNT(families), document);
    members->not_recorded = unchecked.options;
    members->not_checked = unchecked.rules;
}

/* A slow run need not be the program's fault, nor show among the CPU samples. */
static void note_time_off_cpu(struct advice *advice, struct document *document)
{
    struct evidence *evidence = &advice->evidence;
    if (!evidence->is_whole || !evidence_load(evidence) || !evidence->cpu_ns ||
        advice_find(advice, "oversubscribed") || advice_find(advice, "cpu-throttled"))
        return;
    const struct system_load *load = evidence_load(evidence);
    const double queued_ns = evidence_runqueue_ns(evidence);
    const double notable_ns = NOTABLE_SHARE_OF_RUN * evidence->duration_ns;
    const double other_cpus =
        system_mean(load->whole, METRIC_BUSY) / 100 * (double)load->cpus.count -
        evidence->cpu_ns / evidence->duration_ns;
    if (queued_ns >= fmax(notable_ns, evidence->cpu_ns / 2) && other_cpus >= LEAST_OTHER_CPUS)
        document_footnote(document,
                          "Other programs kept %.1f CPUs busy. This one ran for %s and stood "
                          "in line for a CPU for %s, so it would be faster on a quiet machine.",
                          other_cpus, say_time(advice, evidence->cpu_ns),
                          say_time(advice, queued_ns));
    else if (!advice->findings.count && evidence->cpu_ns + queued_ns < notable_ns)
        document_footnote(
            document, "The program ran for only %s of %s. '%s' shows what it waited for.",
            say_time(advice, evidence->cpu_ns), say_time(advice, evidence->duration_ns),
            evidence_off_cpu(evidence) ? "kreport waits" : "krecord --locks");
}

static void advice_deinit(struct advice *advice)
{
    evidence_deinit(&advice->evidence);
    vector_deinit(&advice->findings);
    vector_deinit(&advice->remarks);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    DOCUMENT_ROWS(document, columns);
    if (!request->query->event && profile_has_records(profile, RECORD_LOAD_TEST))
        return error_no_data(
            "a load test has no program to advise on. 'kreport capacity' shows it");
    CLEANUP(advice_deinit) struct advice advice = {.arena = &document->arena};
    evidence_init(&advice.evidence, request->query);
    const struct charges *charges = &advice.evidence.charges;
    if (request->query->census.samples && !charges->sampled.shown.samples &&
        !charges->wait.shown.weight)
        return filter_explain_empty(request->query, "samples");

    for (size_t i = 0; i < ARRAY_COUNT(families); i++)
        for (const struct rule *rule = families[i]; rule->name; rule++)
            rule->check(&advice, rule);
    vector_sort(&advice.findings, compare_findings);
    VECTOR_EACH (finding, &advice.findings)
        add_row(document->rows, profile, finding);
    document->title =
        arena_format(advice.arena, "Advice for %s", profile_caption(advice.arena, profile));
    VECTOR_EACH (remark, &advice.remarks)
        document_footnote(document, "%s", *remark);
    note_time_off_cpu(&advice, document);
    note_own_cost(&advice.evidence, document);
    note_scope(&advice.evidence, document);
    note_unchecked(&advice, document);
    return NULL;
}

static void print_label(struct output *output, const char *label)
{
    screen_print(output, STYLE_DIM, "%*s%-*s", INDENT, "", LABEL_WIDTH, label);
}

static void print_rank(const struct advice_row *row, struct output *output)
{
    const char *severity = row->severity;

    const bool grave = string_equal(severity, severity_names[SEVERITY_HIGH]) ||
                       string_equal(severity, severity_names[SEVERITY_CRITICAL]);
    print_label(output, "Severity");
    screen_print(output, grave ? STYLE_HOT : STYLE_PLAIN, "%s", severity);
    if (cell_known(row->at_stake_ns))
        screen_print(output, STYLE_PLAIN, ", %s at stake",
                     format_duration(cell_number(row->at_stake_ns)).text);
    screen_print(output, STYLE_DIM, " (%s)", row->rule);
    screen_end_line(output);
}

static void print_finding(const struct advice_row *row, size_t rank, struct output *output)
{
    screen_print(output, STYLE_BOLD, "%zu. ", rank);
    screen_wrap(output, STYLE_BOLD, INDENT, row->finding);
    print_rank(row, output);
    print_label(output, "Evidence");
    screen_wrap(output, STYLE_PLAIN, INDENT + LABEL_WIDTH, row->evidence);
    print_label(output, "Try");
    screen_wrap(output, STYLE_PLAIN, INDENT + LABEL_WIDTH, row->suggestion);
    print_label(output, "See more"); /* never wrapped, so that it can be pasted */
    screen_print(output, STYLE_ACCENT, "%s", row->command);
    screen_end_line(output);
}

static void print(const struct document *document, struct output *output)
{
    for (size_t row = 0; row < document->rows->row_count; row++) {
        if (row)
            screen_end_line(output);
        print_finding(TABLE_AT(document->rows, advice_row, row), row + 1, output);
    }
    const char *doubt = MEMBERS_OF(document, advice_members)->doubt;
    if (!document->rows->row_count && doubt)
        screen_paragraph(output, STYLE_WARM, 0, "No rule applies, but that is no all-clear. %s",
                         doubt);
    else if (!document->rows->row_count)
        screen_paragraph(
            output, STYLE_GOOD, 0,
            "No advice: the rules that could be checked found nothing. To use less "
            "CPU time, do less work in the functions at the top of 'kreport hotspots'.");
}

const struct view advice_view = {
    .name = "advice",
    .summary = "what is wrong, where, and what to try",
    .build = build,
    .print = print,
};
