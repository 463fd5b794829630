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

static struct table *create_table(struct arena *arena, const struct measure *measure)
{
    const struct column columns[] = {
        measure->name,
        measure->group,
        measure->old,
        measure->new,
        {"delta_pct", measure->is_share ? "Points" : "Change", COLUMN_CHANGE},
        {"delta_low_pct", "From", COLUMN_CHANGE},
        {"delta_high_pct", "To", COLUMN_CHANGE},
        {"significant", NULL, COLUMN_FLAG},
        {NULL, "Verdict", COLUMN_TEXT},
    };
    return TABLE_CREATE(arena, columns);
}

static struct value value_of(const struct measure *measure, const struct item *item)
{
    if (measure->is_share)
        return value_real(item ? item->value : NAN);
    return value_number((uint64_t)fmin(item_value(item) + 0.5, 0x1p63));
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
    TABLE_ROW(table, value_text(arena_string(table->arena, item->name)),
              value_text(*item->group ? arena_string(table->arena, item->group) : NULL),
              value_of(measure, pair->old), value_of(measure, pair->new), value_real(change->pct),
              value_real(change->low_pct), value_real(change->high_pct),
              isnan(change->low_pct) ? VALUE_NULL : value_flag(change->significant),
              value_text(verdict(pair)));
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
    TABLE_ROW(overview, value_text(measure->by), value_text(comparison->old.source),
              value_table(rows));
}

static struct table *build_overview(const struct comparison *chosen, struct profile *const sides[2],
                                    double noise_pct, struct arena *arena)
{
    static const struct column columns[] = {
        {"by", NULL, COLUMN_TEXT}, {"source", NULL, COLUMN_TEXT}, {"rows", NULL, COLUMN_TABLE}};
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

static void describe_sides(struct profile *const sides[2], struct document *document)
{
    static const char *const keys[] = {"old", "new"};
    for (size_t i = 0; i < 2; i++) {
        const struct input *input = &sides[i]->inputs.items[0];
        struct table *facts = table_create(&document->arena, NULL, 0);
        table_set(facts, "file", COLUMN_TEXT, value_text(input->name));
        view_describe(sides[i], facts);
        document_set(document, keys[i], COLUMN_OBJECT, value_table(facts));
        view_describe_recording(sides[i], document);
    }
    warn_of_unlike_recordings(sides[0], sides[1], document);
    document->title = arena_format(&document->arena, "From %s to %s", sides[0]->inputs.items->name,
                                   sides[1]->inputs.items->name);
}

static struct error *compare(const struct view_request *request, struct profile *const sides[2],
                             struct document *document)
{
    const struct diff_options *chosen = request->options;
    const struct measure *measure = diff_measures;
    while (!string_equal(measure->by, request->by))
        measure++;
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
    document_set(document, "total", COLUMN_OBJECT, value_table(total->row_count ? total : NULL));
    document_set(document, "source", COLUMN_TEXT, value_text(comparison.old.source));
    if (comparison.old.source)
        table_add_column(document->rows, (struct column){"source", NULL, COLUMN_TEXT});
    for (size_t row = 0; comparison.old.source && row < document->rows->row_count; row++)
        document->rows->rows[row][document->rows->column_count - 1] =
            value_text(comparison.old.source);
    document_set(
        document, "measures", COLUMN_TABLE,
        value_table(build_overview(&comparison, sides, chosen->noise_pct, &document->arena)));
    document_set(document, "significant_rows", COLUMN_COUNT, value_number(significant));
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

static void print_overview_row(const struct table *table, size_t row, struct value source,
                               struct output *output)
{
    const struct value *cells = table->rows[row];
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, table->columns[2].type, cells[2]);
    buffer_append_string(&text, " -> ");
    screen_append_value(&text, table->columns[3].type, cells[3]);
    if (cells[4].present)
        buffer_printf(&text, "  %+.1f%s", cells[4].real,
                      table->columns[2].type == COLUMN_PERCENT ? " points" : "%");
    const bool significant = table_get(table, row, "significant").number;
    screen_field(output, STYLE_PLAIN, cells[0].text, 20);
    screen_field(output, STYLE_PLAIN, buffer_string(&text), 36);
    screen_print(output, significant ? STYLE_BOLD : STYLE_DIM, "%s",
                 cells[table->column_count - 1].text);
    if (source.present)
        screen_print(output, STYLE_PLAIN, " (%s)", source.text);
    screen_end_line(output);
}

static void print(const struct document *document, struct output *output)
{
    const struct table *measures = document_get(document, "measures").table;
    for (size_t i = 0; i < measures->row_count; i++) {
        const struct table *rows = table_get(measures, i, "rows").table;
        for (size_t row = 0; row < rows->row_count; row++)
            print_overview_row(rows, row, table_get(measures, i, "source"), output);
    }
    const uint64_t significant = document_get(document, "significant_rows").number;
    size_t judged = 0;
    for (size_t row = 0; row < document->rows->row_count; row++)
        judged += table_get(document->rows, row, "significant").present;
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
