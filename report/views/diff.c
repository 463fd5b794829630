/* What changed between two recordings, and what is only noise. */
#include "common/base/text.h"
#include "report/diff/caveats.h"
#include "report/diff/threshold.h"
#include "report/views/views.h"

#define OTHER_MEASURE_ROWS 3

struct diff_options {
    double fail_above_pct;
    double noise_pct;
};

static const struct option_spec options[] = {
    {"fail-above", 0, OPTION_PERCENT, offsetof(struct diff_options, fail_above_pct), "PCT",
     "exit 4 if the total, or a row with 1% of it, is significantly worse by more than this"},
    {"noise", 0, OPTION_PERCENT, offsetof(struct diff_options, noise_pct), "PCT",
     "how much two runs of one program differ on your machine (default 3)"},
    {0},
};

struct overview_row {
    const char *by;
    const char *source;
    const struct table *rows;
};

struct side_facts {
    const char *file;
    struct recording_facts recording;
};

struct diff_members {
    const struct table *old;
    const struct table *new;
    const struct table *total;
    const char *source;
    const struct table *measures;
    struct number_cell significant_rows;
};

static const struct column member_columns[] = {
    DATA_COLUMN(diff_members, old, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, new, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, total, COLUMN_OBJECT),
    DATA_COLUMN(diff_members, source, COLUMN_TEXT),
    DATA_COLUMN(diff_members, measures, COLUMN_TABLE),
    DATA_COLUMN(diff_members, significant_rows, COLUMN_COUNT),
};

static const struct measure *measure_named(const char *by)
{
    const struct measure *measure = diff_measures;
    while (!string_equal(measure->by, by))
        measure++;
    return measure;
}

static struct table *create_table(struct arena *arena, const struct measure *measure)
{
    const struct column columns[] = {
        measure->name,
        measure->group,
        measure->old,
        measure->new,
        COLUMN(diff_row, delta_pct, measure->is_share ? "Points" : "Change", COLUMN_CHANGE),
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

static void add_row(struct table *table, const struct measure *measure, const struct pair *pair)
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
    if (measure->is_share) {
        row->old_pct = real_cell(pair->old ? pair->old->value : NAN);
        row->new_pct = real_cell(pair->new ? pair->new->value : NAN);
    } else {
        row->old_amount = amount_of(pair->old);
        row->new_amount = amount_of(pair->new);
    }
}

/* The measure's total; for shares, which have none, those that moved most. */
static void add_overview(struct table *overview, const struct comparison *comparison)
{
    const struct measure *measure = comparison->measure;
    struct table *rows = create_table(overview->arena, measure);
    if (!measure->is_share)
        add_row(rows, measure, &comparison->total);
    for (size_t i = 0; measure->is_share && i < MIN(comparison->pairs.count, OTHER_MEASURE_ROWS);
         i++)
        add_row(rows, measure, &comparison->pairs.items[i]);
    TABLE_ADD(overview, overview_row, .by = measure->by, .source = comparison->old.source,
              .rows = rows);
}

static struct table *build_overview(const struct comparison *chosen, struct profile *const sides[2],
                                    double noise_pct, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(overview_row, by, COLUMN_TEXT),
        DATA_COLUMN(overview_row, source, COLUMN_TEXT),
        DATA_COLUMN(overview_row, rows, COLUMN_TABLE),
    };
    struct table *overview = TABLE_CREATE(arena, columns);
    for (const struct measure *measure = diff_measures; measure->by; measure++) {
        if (measure == chosen->measure) {
            add_overview(overview, chosen);
            continue;
        }
        AUTO_COMPARISON struct comparison other;
        AUTO_ERROR struct error *error =
            comparison_init(&other, measure, sides[0], sides[1], noise_pct);
        if (!error)
            add_overview(overview, &other);
    }
    return overview;
}

static struct table *describe_side(const struct profile *side, struct arena *arena)
{
    static const struct column columns[] = {DATA_COLUMN(side_facts, file, COLUMN_TEXT),
                                            RECORDING_COLUMNS(side_facts, recording.)};
    struct table *facts = TABLE_CREATE(arena, columns);
    TABLE_ADD(facts, side_facts, .file = side->inputs.items[0].name,
              .recording = view_describe(side, arena));
    return facts;
}

static void describe_sides(struct profile *const sides[2], struct document *document)
{
    view_describe_recording(sides[0], document);
    view_describe_recording(sides[1], document);
    warn_of_unlike_recordings(sides[0], sides[1], document);
    document->title = arena_format(&document->arena, "From %s to %s", sides[0]->inputs.items->name,
                                   sides[1]->inputs.items->name);
}

static void add_source(struct table *rows, const char *source)
{
    static const struct column columns[] = {DATA_COLUMN(diff_row, source, COLUMN_TEXT)};
    TABLE_ADD_COLUMNS(rows, columns);
    for (size_t row = 0; row < rows->row_count; row++)
        TABLE_AT(rows, diff_row, row)->source = source;
}

static struct error *compare(const struct view_request *request, struct profile *const sides[2],
                             struct document *document)
{
    const struct diff_options *chosen = request->options;
    const struct measure *measure = measure_named(request->by);
    describe_sides(sides, document);
    AUTO_COMPARISON struct comparison comparison;
    TRY(comparison_init(&comparison, measure, sides[0], sides[1], chosen->noise_pct));

    document->rows = create_table(&document->arena, measure);
    size_t significant = 0;
    VECTOR_EACH (pair, &comparison.pairs) {
        add_row(document->rows, measure, pair);
        significant += pair->change.significant;
    }
    struct table *total = create_table(&document->arena, measure);
    if (!measure->is_share)
        add_row(total, measure, &comparison.total);
    if (comparison.old.source)
        add_source(document->rows, comparison.old.source);
    *DOCUMENT_MEMBERS(document, diff_members, member_columns) = (struct diff_members){
        .old = describe_side(sides[0], &document->arena),
        .new = describe_side(sides[1], &document->arena),
        .total = total->row_count ? total : NULL,
        .source = comparison.old.source,
        .measures = build_overview(&comparison, sides, chosen->noise_pct, &document->arena),
        .significant_rows = number_cell(significant),
    };
    document_footnote(
        document,
        "From and To bound the change: 99%% sure for all rows together, allowing %g%% "
        "between runs (--noise).%s",
        chosen->noise_pct * measure->noise_factor,
        string_equal(measure->name.key, "function") ? " Rows compare self cost." : "");
    return chosen->fail_above_pct < 0
               ? NULL
               : threshold_check(&comparison, chosen->fail_above_pct, document);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    CLEANUP(profile_destroyp) struct profile *old = NULL;
    CLEANUP(profile_destroyp) struct profile *new = NULL;
    TRY(profile_open(&(string_vector){&request->operands.items[0], 1}, request->profile_options,
                     &old));
    TRY(profile_open(&(string_vector){&request->operands.items[1], 1}, request->profile_options,
                     &new));
    return compare(request, (struct profile *const[]){old, new}, document);
}

static void print_overview_row(const struct overview_row *overview, const struct diff_row *row,
                               struct output *output)
{
    const struct measure *measure = measure_named(overview->by);
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, measure->old.type, column_value(&measure->old, row));
    buffer_append_string(&text, " -> ");
    screen_append_value(&text, measure->new.type, column_value(&measure->new, row));
    if (cell_known(row->delta_pct))
        buffer_printf(&text, "  %+.1f%s", cell_real(row->delta_pct),
                      measure->is_share ? " points" : "%");
    screen_field(output, STYLE_PLAIN, row->name, 20);
    screen_field(output, STYLE_PLAIN, buffer_string(&text), 36);
    screen_print(output, cell_flag(row->significant) ? STYLE_BOLD : STYLE_DIM, "%s", row->verdict);
    if (overview->source)
        screen_print(output, STYLE_PLAIN, " (%s)", overview->source);
    screen_end_line(output);
}

static void print(const struct document *document, struct output *output)
{
    const struct diff_members *members = MEMBERS_OF(document, diff_members);
    for (size_t i = 0; i < members->measures->row_count; i++) {
        const struct overview_row *overview = TABLE_AT(members->measures, overview_row, i);
        for (size_t row = 0; row < overview->rows->row_count; row++)
            print_overview_row(overview, TABLE_AT(overview->rows, diff_row, row), output);
    }
    const uint64_t significant = cell_number(members->significant_rows);
    size_t judged = 0;
    for (size_t row = 0; row < document->rows->row_count; row++)
        judged += cell_known(TABLE_AT(document->rows, diff_row, row)->significant);
    if (document->rows->row_count && !judged)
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
    .by = MEASURE_CHOICES,
    .opens_inputs = true,
    .text_rows = 20,
    .options = options,
    .options_size = sizeof(struct diff_options),
    .option_defaults = &(const struct diff_options){-1, DEFAULT_NOISE_PCT},
    .build = build,
    .print = print,
};
