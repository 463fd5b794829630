/* What a run takes: each figure's mean over the runs, and how sure that is. */
#include "common/base/text.h"
#include "common/query/filter.h"
#include "common/view/caption.h"
#include "common/view/runs.h"
#include "report/diff/run_figures.h"
#include "report/diff/spread.h"
#include "report/views/views.h"

#define MISS_CHANCE 0.05

struct stat_row {
    const char *measure;
    struct real_cell mean, low, high;
    const char *unit;
    struct number_cell runs;
    struct real_cell min, max, deviation_pct;
    const char *title, *shown_mean, *shown_interval, *shown_range;
};

static const struct column columns[] = {
    DATA_COLUMN(stat_row, measure, COLUMN_TEXT),
    DATA_COLUMN(stat_row, mean, COLUMN_REAL),
    DATA_COLUMN(stat_row, low, COLUMN_REAL),
    DATA_COLUMN(stat_row, high, COLUMN_REAL),
    DATA_COLUMN(stat_row, unit, COLUMN_TEXT),
    DATA_COLUMN(stat_row, runs, COLUMN_COUNT),
    DATA_COLUMN(stat_row, min, COLUMN_REAL),
    DATA_COLUMN(stat_row, max, COLUMN_REAL),
    SCREEN_COLUMN(stat_row, title, "Measure", COLUMN_TEXT),
    SCREEN_COLUMN(stat_row, shown_mean, "Mean", COLUMN_TEXT),
    SCREEN_COLUMN(stat_row, shown_interval, "95% interval", COLUMN_TEXT),
    COLUMN(stat_row, deviation_pct, "Varies", COLUMN_PERCENT),
    SCREEN_COLUMN(stat_row, shown_range, "Least to most", COLUMN_TEXT),
};

struct figure_series {
    struct run_figure figure; /* as the first run has it */
    struct spread spread;
    double least, most;
    bool was_found;
};
typedef VECTOR(struct figure_series) series_vector;

static struct figure_series *series_of(series_vector *all, const struct run_figure *figure)
{
    VECTOR_EACH (series, all)
        if (string_equal(series->figure.name, figure->name) &&
            string_equal(series->figure.unit, figure->unit))
            return series;
    vector_push(all, (struct figure_series){*figure, .least = INFINITY});
    return vector_last(all);
}

static void add_run(series_vector *all, const struct query *run, struct arena *arena)
{
    AUTO_VECTOR run_figure_vector figures = {0};
    run_figures_add(&figures, run, arena);
    VECTOR_EACH (figure, &figures) {
        struct figure_series *series = series_of(all, figure);
        spread_add(&series->spread, figure->value);
        series->least = fmin(series->least, figure->value);
        series->most = fmax(series->most, figure->value);
        series->was_found |= !figure->is_absent;
    }
}

static struct short_text shown(const struct figure_series *series, double value)
{
    return series->figure.quantity->format((uint64_t)fmin(value + 0.5, 0x1p63));
}

static const char *shown_span(const struct figure_series *series, double low, double high,
                              struct arena *arena)
{
    return series->spread.count > 1
               ? arena_format(arena, "%s to %s", shown(series, low).text, shown(series, high).text)
               : NULL;
}

static void add_row(struct table *rows, const struct figure_series *series)
{
    struct arena *arena = rows->arena;
    const double mean = series->spread.mean, margin = spread_margin(series->spread, MISS_CHANCE);
    const double low = fdim(mean, margin), high = mean + margin;
    TABLE_ADD(rows, stat_row, arena_string(arena, series->figure.name), real_cell(mean),
              real_cell(low), real_cell(high), arena_string(arena, series->figure.unit),
              number_cell(series->spread.count), real_cell(series->least), real_cell(series->most),
              real_cell(100 * spread_deviation(series->spread) / mean),
              arena_string(arena, series->figure.title),
              arena_string(arena, shown(series, mean).text), shown_span(series, low, high, arena),
              shown_span(series, series->least, series->most, arena));
}

/* A figure that only some runs have would be the mean of a biased choice. */
static void add_rows(struct table *rows, const struct runs *runs)
{
    AUTO_VECTOR series_vector all = {0};
    VECTOR_EACH (run, &runs->queries)
        add_run(&all, *run, rows->arena);
    VECTOR_EACH (series, &all)
        if (series->was_found && series->spread.count == runs->queries.count)
            add_row(rows, series);
}

static void explain(const struct runs *runs, struct document *document)
{
    const struct query *first = runs->queries.items[0];
    const size_t count = runs->queries.count;
    document->title =
        arena_format(&document->arena, "%zu run%s of %s", count, count == 1 ? "" : "s",
                     input_caption(&document->arena, first->profile->inputs.items));
    document_footnote(
        document,
        count > 1 ? "The interval is that of the mean. Varies is the standard deviation of one run."
                  : "One run has no interval. Record several with krecord --repeat N.");
    if (run_is_narrowed(first) || filters_time(first))
        document_footnote(document, "Figures that the filters cannot be applied to are left out.");
    else if (run_usage(first) && !run_usage(first)->peak_resident_bytes)
        document_footnote(
            document,
            "The peak of so little memory is only as seen ten times a second, if at all.");
    runs_warn(runs, document);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    struct table *rows = DOCUMENT_ROWS(document, columns);
    /* The range goes before a figure or its name is cut. */
    TABLE_COLUMN(rows, stat_row, shown_range)->need = NEEDED_LEAST;
    for (size_t i = 0; i < rows->column_count; i++)
        rows->columns[i].wanted_width = UINT32_MAX;
    AUTO_RUNS struct runs runs;
    TRY(runs_init(&runs, request->query, EVERY_RECORDING));
    add_rows(document->rows, &runs);
    if (!document->rows->row_count ||
        (filters_time(request->query) && !filter_duration_ns(request->query)))
        return filter_explain_empty(request->query, "figures");
    explain(&runs, document);
    return NULL;
}

const struct view stat_view = {
    .name = "stat",
    .summary = "what a run takes in time, faults, memory and counts: means with intervals",
    .build = build,
};
