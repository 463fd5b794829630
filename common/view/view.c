#include "common/view/view.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/format/counter_records.h"
#include "common/format/symbol_records.h"
#include "common/profile/trust.h"
#include "common/query/stitched.h"

void *view_default_options(const struct view *view)
{
    void *options = allocate(1, view->options_size);
    return view->option_defaults ? memcpy(options, view->option_defaults, view->options_size)
                                 : options;
}

const char *view_default_by(const struct view *view, struct arena *arena)
{
    return view->by ? arena_copy(arena, view->by, strcspn(view->by, "|")) : NULL;
}

struct error *view_fill(const struct view *view, const struct view_request *request,
                        struct document *document)
{
    struct error *error = view->build(request, document);
    if (document->rows->row_count > request->row_limit) {
        document->omitted_rows += document->rows->row_count - request->row_limit;
        document->rows->row_count = request->row_limit;
    }
    return error;
}

struct error *view_build(const struct view *view, const struct query *query, const char *by,
                         size_t row_limit, struct document *document)
{
    document_init(document, view->name);
    AUTO_FREE void *options = view_default_options(view);
    const struct view_request request = {
        .query = query,
        .profile = query->profile,
        .profile_options = query->profile->options,
        .query_options = query->options,
        .options = options,
        .by = by ? by : view_default_by(view, &document->arena),
        .format = FORMAT_JSON,
        .row_limit = row_limit,
    };
    return view_fill(view, &request, document);
}

void view_print_title(const struct document *document, struct output *output)
{
    if (document->title) {
        screen_paragraph(output, STYLE_BOLD, 0, "%s", document->title);
        screen_end_line(output);
    }
}

void view_print_notes(const struct document *document, struct output *output)
{
    if (document->omitted_rows || document->footnotes.count)
        screen_end_line(output);
    if (document->omitted_rows)
        screen_paragraph(output, STYLE_DIM, 0, "%s more %s not shown; -n 0 shows all.",
                         format_count(document->omitted_rows).text,
                         document->omitted_rows == 1 ? "row" : "rows");
    VECTOR_EACH (footnote, &document->footnotes)
        screen_paragraph(output, STYLE_DIM, 0, "%s", *footnote);
}

void view_print(const struct view *view, const struct document *document, struct output *output)
{
    view_print_title(document, output);
    if (view->print)
        view->print(document, output);
    else
        screen_table(output, document->rows, 0);
    view_print_notes(document, output);
}

static const char *architecture(const struct profile *profile)
{
    const char *arch = profile->inputs.items[0].header->arch;
    VECTOR_EACH (input, &profile->inputs)
        if (!string_equal(input->header->arch, arch))
            return "mixed";
    return arch;
}

struct recording_facts view_describe(const struct query *query, struct arena *arena)
{
    const struct profile *profile = query->profile;
    const struct trust trust = profile_trust(profile, query->event);
    const char *event = query->event ? profile->events.items[query->event].name : NULL;
    return (struct recording_facts){
        .arch = arena_string(arena, architecture(profile)),
        .event = event ? arena_string(arena, event) : NULL,
        .samples = number_cell(query->sampled->is_counted ? query->census.samples : NOT_MEASURED),
        .lost = number_cell(trust.lost_samples),
        .duration_ns = nonzero_cell(profile->duration_ns),
        .complete = flag_cell(trust.complete),
        .stacks_complete_pct = real_cell(100 - trust.truncated_pct),
        .unresolved_pct = real_cell(trust.unresolved_pct),
        .stitched_pct = real_cell(trust.stitched_pct),
        .unsampled_pct = real_cell(profile_sampled_part(profile).rest_pct ?: NAN),
    };
}

struct table *view_recording_table(const struct query *query, struct arena *arena)
{
    static const struct column columns[] = {RECORDING_COLUMNS(recording_facts, )};
    struct table *table = TABLE_CREATE(arena, columns);
    *TABLE_OBJECT(table, recording_facts) = view_describe(query, arena);
    return table;
}

/* Notes on what a few views lack. The others need not repeat them; info shows every note. */
static const struct {
    const char *code;
    const char *views[12];
} narrow_notes[] = {
    {NOTE_NO_TOPDOWN, {"summary", "html", "advice", "topdown"}},
    {NOTE_TOPDOWN_LIMITED, {"topdown"}},
    {NOTE_TOPDOWN_THREADS_LIMITED, {"topdown"}},
    {NOTE_TOPDOWN_LOST, {"html", "advice", "topdown"}},
    {NOTE_TOPDOWN_THROTTLED, {"summary", "html", "advice", "topdown"}},
    {NOTE_NO_TOPDOWN_FUNCTIONS},
    {NOTE_NO_BRANCHES, {"summary", "html", "advice", "branches"}},
    {NOTE_NO_BRANCH_SITES, {"summary", "html", "advice", "branches"}},
    {NOTE_JAVA_INLINING_COARSE,
     {"summary", "html", "hotspots", "tree", "diff", "flamegraph", "folded", "pprof", "callgraph",
      "source", "listing"}},
};

static bool note_concerns(const char *code, const char *view)
{
    for (size_t i = 0; i < ARRAY_COUNT(narrow_notes); i++) {
        if (!string_equal(narrow_notes[i].code, code))
            continue;
        bool concerns = string_equal(view, "info");
        for (size_t j = 0; j < ARRAY_COUNT(narrow_notes->views) && narrow_notes[i].views[j]; j++)
            concerns |= string_equal(narrow_notes[i].views[j], view);
        return concerns;
    }
    return true;
}

/* These show no sample's callers; the summary has the share among its own figures. */
static bool rests_on_stitching(const char *view)
{
    static const char *const others[] = {
        "summary", "info",    "locks",    "waits",         "waitgraph", "threads", "timeline",
        "system",  "topdown", "branches", "memory-errors", "heap",      "leaks"};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        if (string_equal(view, others[i]))
            return false;
    return true;
}

void view_describe_recording(const struct query *query, struct document *document)
{
    document->recording = view_recording_table(query, &document->arena);
    VECTOR_EACH (warning, &query->profile->warnings)
        if (note_concerns(warning->code, document->view))
            document_warn(document, warning->code, "%s", warning->message);
    const char *caveat =
        query->measure->caveat ? query->measure->caveat(query, &document->arena) : NULL;
    if (caveat)
        document_warn(document, "estimated", "%s", caveat);
    VECTOR_EACH (warning, &query->warnings)
        if (!string_equal(warning->code, WARNING_STITCHED) || rests_on_stitching(document->view))
            document_warn(document, warning->code, "%s", warning->message);
}
