/* What changed between two recordings, and what is only noise. */
#include "common/base/text.h"
#include "common/view/measures.h"
#include "report/diff/caveats.h"
#include "report/diff/threshold.h"
#include "report/views/views.h"

#define OTHER_ASPECT_ROWS 3

struct diff_options {
    double fail_above_pct;
    double noise_pct;
};

static const struct option_spec options[] = {
    {"fail-above", 0, OPTION_PERCENT, offsetof(struct diff_options, fail_above_pct), "PCT",
     "exit 4 if the total, or a row with 1% of it, is significantly worse by more than this"},
    {"noise", 0, OPTION_PERCENT, offsetof(struct diff_options, noise_pct), "PCT",
     "how much two runs of one program differ on your machine (default 3; measured where both were "
     "made with --repeat)"},
    {0},
};

struct overview_row {
    const char *by;
    const char *source;
    const struct table *rows;
};

struct side_facts {
    const char *file;
    struct number_cell runs;
    struct recording_facts recording;
};

struct diff_members {
    const struct table *old;
    const struct table *new;
    const struct table *total;
    const char *source;
    const struct table *measures;
    struct number_cell significant_rows;
    const char *noise;
    bool is_uncounted;
};

static const struct column member_columns[] = {
    DATA_COLUMN(diff_members, old, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, new, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, total, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, source, COLUMN_TEXT),
    DATA_COLUMN(diff_members, measures, COLUMN_TABLE),
    DATA_COLUMN(diff_members, significant_rows, COLUMN_COUNT),
    DATA_COLUMN(diff_members, noise, COLUMN_TEXT),
};

static struct table *create_table(struct arena *arena, const struct aspect *aspect)
{
    const struct column columns[] = {
        aspect->name,
        aspect->group,
        aspect->old,
        aspect->new,
        COLUMN(diff_row, delta_pct, aspect->is_share ? "Points" : "Change", COLUMN_CHANGE),
        COLUMN(diff_row, delta_low_pct, "From", COLUMN_CHANGE),
        COLUMN(diff_row, delta_high_pct, "To", COLUMN_CHANGE),
        DATA_COLUMN(diff_row, significant, COLUMN_FLAG),
        SCREEN_COLUMN(diff_row, verdict, "Verdict", COLUMN_TEXT),
    };
    return TABLE_CREATE(arena, columns);
}

static struct number_cell amount_of(const struct item *item)
{
    return number_cell((uint64_t)fmin(item_value(item) + 0.5, 0x1p63));
}

static const char *verdict(const struct pair *pair)
{
    if (isnan(pair->change.low_pct))
        return "unknown";
    if (!pair->change.significant)
        return "noise";
    if (!item_value(pair->old) || !item_value(pair->new))
        return item_value(pair->new) ? "NEW" : "GONE";
    return pair->change.pct > 0 ? "MORE" : "LESS";
}

static void add_row(struct table *table, const struct aspect *aspect, const struct pair *pair)
{
    const struct item *item = pair->new ? pair->new : pair->old;
    const struct change *change = &pair->change;
    struct diff_row *row =
        TABLE_ADD(table, diff_row, .name = arena_string(table->arena, item->name),
                  .group = *item->group ? arena_string(table->arena, item->group) : NULL,
                  .delta_pct = real_cell(change->pct), .delta_low_pct = real_cell(change->low_pct),
                  .delta_high_pct = real_cell(change->high_pct), .verdict = verdict(pair));
    if (!isnan(change->low_pct))
        row->significant = flag_cell(change->significant);
    if (aspect->is_share) {
        row->old_pct = real_cell(pair->old ? pair->old->value : NAN);
        row->new_pct = real_cell(pair->new ? pair->new->value : NAN);
    } else {
        row->old_amount = amount_of(pair->old);
        row->new_amount = amount_of(pair->new);
    }
}

/* The aspect's total; for shares, which have none, those that moved most. */
static void add_overview(struct table *overview, const struct comparison *comparison)
{
    const struct aspect *aspect = comparison->aspect;
    struct table *rows = create_table(overview->arena, aspect);
    if (!aspect->is_share)
        add_row(rows, aspect, &comparison->total);
    for (size_t i = 0; aspect->is_share && i < MIN(comparison->pairs.count, OTHER_ASPECT_ROWS); i++)
        add_row(rows, aspect, &comparison->pairs.items[i]);
    TABLE_ADD(overview, overview_row, .by = aspect->by, .source = comparison->old.source,
              .rows = rows);
}

static struct table *build_overview(const struct comparison *chosen, const struct contest *contest,
                                    struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(overview_row, by, COLUMN_TEXT),
        DATA_COLUMN(overview_row, source, COLUMN_TEXT),
        DATA_COLUMN(overview_row, rows, COLUMN_TABLE),
    };
    struct table *overview = TABLE_CREATE(arena, columns);
    for (const struct aspect *aspect = diff_aspects; aspect->by; aspect++) {
        if (string_equal(aspect->by, chosen->aspect->by)) {
            add_overview(overview, chosen);
            continue;
        }
        AUTO_COMPARISON struct comparison other;
        AUTO_ERROR struct error *error = comparison_init(&other, aspect, contest);
        if (!error)
            add_overview(overview, &other);
    }
    return overview;
}

static struct table *describe_side(const struct runs *runs, struct arena *arena)
{
    static const struct column columns[] = {DATA_COLUMN(side_facts, file, COLUMN_TEXT),
                                            RECORDING_COLUMNS(side_facts, recording.),
                                            DATA_COLUMN(side_facts, runs, COLUMN_COUNT)};
    const struct query *side = runs->whole;
    struct table *facts = TABLE_CREATE(arena, columns);
    TABLE_ADD(facts, side_facts, .file = arena_string(arena, profile_name(side->profile)),
              .runs = number_cell(runs->queries.count), .recording = view_describe(side, arena));
    return facts;
}

static const char *name_side(const struct runs *runs, struct arena *arena)
{
    const char *name = profile_name(runs->whole->profile);
    const size_t count = runs->queries.count;
    return count > 1 ? arena_format(arena, "%s (mean of %zu runs)", name, count) : name;
}

static void describe_sides(const struct contest *contest, struct document *document)
{
    struct arena *arena = &document->arena;
    view_describe_recording(contest->old.whole, document);
    view_describe_recording(contest->new.whole, document);
    warn_of_unlike_recordings(&contest->old, &contest->new, document);
    document->title = arena_format(arena, "From %s to %s", name_side(&contest->old, arena),
                                   name_side(&contest->new, arena));
}

static void explain_intervals(const struct comparison *comparison, struct document *document)
{
    const char *cost = comparison->aspect->follows_weight ? " Rows compare self cost." : "";
    if (MEMBERS_OF(document, diff_members)->is_uncounted)
        document_footnote(document, "Rows compare self cost.");
    else if (comparison->noise_is_measured && comparison->allowed_noise_pct == 0)
        document_footnote(document,
                          "From and To bound the change: 99%% sure for all rows together, by how "
                          "the runs vary.%s",
                          cost);
    else
        document_footnote(document,
                          "From and To bound the change: 99%% sure for all rows together, allowing "
                          "%g%% between %s (--noise).%s",
                          comparison->allowed_noise_pct,
                          comparison->noise_is_measured ? "the recordings" : "runs", cost);
}

static void add_source(struct table *rows, const char *source)
{
    static const struct column columns[] = {DATA_COLUMN(diff_row, source, COLUMN_TEXT)};
    TABLE_ADD_COLUMNS(rows, columns);
    for (size_t row = 0; row < rows->row_count; row++)
        TABLE_AT(rows, diff_row, row)->source = source;
}

/* A command that only waits has no CPU time to compare, and its gate must still work. */
static const struct aspect *choose_aspect(const struct view_request *request,
                                          const struct contest *contest)
{
    const struct query *old = contest->old.whole, *new = contest->new.whole;
    const bool only_waits = !request->by_is_given && contest->old.are_repeated &&
                            contest->new.are_repeated && old->measure == old->sampled &&
                            !(old->census.samples && new->census.samples);
    return aspect_named(only_waits ? "wall" : request->by);
}

static struct error *compare(const struct view_request *request, const struct contest *contest,
                             struct document *document)
{
    describe_sides(contest, document);
    AUTO_COMPARISON struct comparison comparison;
    TRY(comparison_init(&comparison, choose_aspect(request, contest), contest));
    const struct aspect *aspect = comparison.aspect;

    document->rows = create_table(&document->arena, aspect);
    size_t significant = 0;
    VECTOR_EACH (pair, &comparison.pairs) {
        add_row(document->rows, aspect, pair);
        significant += pair->change.significant;
    }
    struct table *total = create_table(&document->arena, aspect);
    if (!aspect->is_share)
        add_row(total, aspect, &comparison.total);
    if (comparison.old.source)
        add_source(document->rows, comparison.old.source);
    *DOCUMENT_MEMBERS(document, diff_members, member_columns) = (struct diff_members){
        .old = describe_side(&contest->old, &document->arena),
        .new = describe_side(&contest->new, &document->arena),
        .total = total->row_count ? total : NULL,
        .source = comparison.old.source,
        .measures = build_overview(&comparison, contest, &document->arena),
        .significant_rows = number_cell(significant),
        .noise = comparison.noise_is_measured ? "measured" : "assumed",
        .is_uncounted = comparison.old.is_uncounted || comparison.new.is_uncounted,
    };
    explain_intervals(&comparison, document);
    const double limit_pct = ((const struct diff_options *)request->options)->fail_above_pct;
    const bool judges_wall_too = !request->by_is_given && !aspect->is_one_figure;
    return limit_pct < 0 ? NULL
                         : threshold_check(&comparison, judges_wall_too ? contest : NULL, limit_pct,
                                           document);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_QUERIED_PATH struct queried_path old = {0}, new = {0};
    TRY(queried_path_init(&old, request->operands.items[0], request->profile_options,
                          request->query_options));
    TRY(queried_path_init(&new, request->operands.items[1], request->profile_options,
                          request->query_options));
    CLEANUP(contest_deinit)
    struct contest contest = {.noise_pct =
                                  ((const struct diff_options *)request->options)->noise_pct};
    TRY(runs_init(&contest.old, old.query, REPEATED_RUNS));
    TRY(runs_init(&contest.new, new.query, REPEATED_RUNS));
    return compare(request, &contest, document);
}

static void print_overview_row(const struct overview_row *overview, const struct diff_row *row,
                               struct output *output)
{
    const struct aspect *aspect = aspect_named(overview->by);
    const struct column *old =
        table_column_at(overview->rows, aspect->old.row_type, aspect->old.offset);
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, old->type, column_value(&aspect->old, row));
    buffer_append_string(&text, " -> ");
    screen_append_value(&text, old->type, column_value(&aspect->new, row));
    if (cell_known(row->delta_pct))
        buffer_printf(&text, "  %+.1f%s", cell_real(row->delta_pct),
                      aspect->is_share ? " points" : "%");
    screen_field(output, STYLE_PLAIN, row->name, 20);
    screen_field(output, STYLE_PLAIN, buffer_string(&text), 36);
    screen_print(output, cell_flag(row->significant) ? STYLE_BOLD : STYLE_DIM, "%s", row->verdict);
    if (overview->source)
        screen_print(output, STYLE_PLAIN, " (%s)", overview->source);
    screen_end_line(output);
}

/* Under --weight live, three aspects have the same total. */
static bool repeats_earlier(const struct table *measures, size_t index, const struct diff_row *row)
{
    for (size_t i = 0; i < index; i++) {
        const struct table *rows = TABLE_AT(measures, overview_row, i)->rows;
        const struct diff_row *first = rows->row_count ? TABLE_AT(rows, diff_row, 0) : NULL;
        if (first && string_equal(first->name, row->name) &&
            string_equal(first->verdict, row->verdict))
            return true;
    }
    return false;
}

static void print(const struct document *document, struct output *output)
{
    const struct diff_members *members = MEMBERS_OF(document, diff_members);
    for (size_t i = 0; i < members->measures->row_count; i++) {
        const struct overview_row *overview = TABLE_AT(members->measures, overview_row, i);
        for (size_t row = 0; row < overview->rows->row_count; row++) {
            const struct diff_row *total = TABLE_AT(overview->rows, diff_row, row);
            if (!repeats_earlier(members->measures, i, total))
                print_overview_row(overview, total, output);
        }
    }
    const uint64_t significant = cell_number(members->significant_rows);
    size_t judged = 0;
    for (size_t row = 0; row < document->rows->row_count; row++)
        judged += cell_known(TABLE_AT(document->rows, diff_row, row)->significant);
    if (members->is_uncounted)
        screen_heading(output, "Without numbers of samples, change cannot be told from noise");
    else if (document->rows->row_count && !judged)
        screen_heading(output, "The recordings are too short to tell change from noise");
    else if (significant)
        screen_heading(output, "%zu significant %s", (size_t)significant,
                       significant == 1 ? "change" : "changes");
    else
        screen_heading(output, "No row changed by more than noise");
    screen_table(output, document->rows, 0);
}

const struct view diff_view = {
    .name = "diff",
    .summary = "what changed between two recordings, and what is noise",
    .operands = "OLD NEW",
    .by = ASPECT_CHOICES,
    .weights = ALL_WEIGHTS,
    .opens_inputs = true,
    .text_rows = 20,
    .options = options,
    .options_size = sizeof(struct diff_options),
    .option_defaults = &(const struct diff_options){-1, -1},
    .build = build,
    .print = print,
};
