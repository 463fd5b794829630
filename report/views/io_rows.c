#include "report/views/io_rows.h"

#include "common/base/file.h"
#include "common/cli/units.h"
#include "report/views/histogram_rows.h"

#include <fnmatch.h>

#define DETAILED_ROWS 2
#define LEAST_DETAILED_CALLS 10
#define BAR_CELLS 14
#define INDENT 2

bool io_name_matches(const char *pattern, const char *name)
{
    return !pattern || strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0 ||
           fnmatch(pattern, path_basename(name), 0) == 0;
}

void io_row_sum_add(struct io_row_sum *sum, const struct io_flow *flow)
{
    io_total_add(&sum->total, &flow->total);
    sum->sizes[flow->key.size_class].calls += flow->total.calls;
    sum->sizes[flow->key.size_class].bytes += flow->total.bytes;
}

static const struct table *size_table(const struct io_row_sum *sum, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(io_size_row, min_size_bytes, COLUMN_SIZE),
        DATA_COLUMN(io_size_row, max_size_bytes, COLUMN_SIZE),
        DATA_COLUMN(io_size_row, count, COLUMN_COUNT),
        DATA_COLUMN(io_size_row, bytes, COLUMN_SIZE),
    };
    struct table *table = TABLE_CREATE(arena, columns);
    uint32_t end = SIZE_CLASS_LIMIT;
    while (end && !sum->sizes[end - 1].calls)
        end--;
    for (uint32_t i = 1; i < end; i++)
        if (table->row_count || sum->sizes[i].calls)
            TABLE_ADD(table, io_size_row, number_cell(size_class_smallest(i)),
                      number_cell(size_class_largest(i)), number_cell(sum->sizes[i].calls),
                      number_cell(sum->sizes[i].bytes));
    return table;
}

void io_row_set_spread(struct io_row *row, struct io_row_sum *sum, struct arena *arena)
{
    row->p50_ns = number_cell(io_percentile_ns(&sum->total, 50));
    row->p99_ns = number_cell(io_percentile_ns(&sum->total, 99));
    row->max_ns = number_cell(sum->total.calls ? sum->total.longest_ns : NOT_MEASURED);
    row->latency_histogram = histogram_table(arena, &sum->total.latency);
    row->size_histogram = size_table(sum, arena);
    io_total_deinit(&sum->total);
    *sum = (struct io_row_sum){0};
}

/* One of the two histograms that stand side by side. */
struct io_plot {
    const char *heading;
    struct short_text (*format)(uint64_t bound);
    u64_vector bounds, counts;
    uint64_t most, total;
};

static void plot_deinit(struct io_plot *plot)
{
    vector_deinit(&plot->bounds);
    vector_deinit(&plot->counts);
}

static void plot_add(struct io_plot *plot, struct number_cell bound, struct number_cell count)
{
    vector_push(&plot->bounds, cell_number(bound));
    vector_push(&plot->counts, cell_number(count));
    plot->most = MAX(plot->most, cell_number(count));
    plot->total += cell_number(count);
}

/* Line 0 is the heading. */
static void print_plot_line(const struct io_plot *plot, size_t line, struct output *output)
{
    const int width = (int)MAX(strlen(format_count(plot->most).text), strlen("Count"));
    if (!line || line > plot->counts.count) {
        screen_print(output, STYLE_DIM, "%*s%11s  %*s %*s", INDENT, "", line ? "" : plot->heading,
                     width, line ? "" : "Count", BAR_CELLS, "");
        return;
    }
    const uint64_t count = plot->counts.items[line - 1];
    screen_print(output, STYLE_PLAIN, "%*s%11s  %*s ", INDENT, "",
                 plot->format(plot->bounds.items[line - 1]).text, width, format_count(count).text);
    screen_bar(output, STYLE_ACCENT, 100 * (double)count / (double)MAX(plot->most, 1), BAR_CELLS);
}

/* False if the row has too few calls for them to tell anything. */
static bool print_histograms(const struct io_row *row, struct output *output)
{
    CLEANUP(plot_deinit) struct io_plot times = {"Time up to", format_duration};
    CLEANUP(plot_deinit) struct io_plot sizes = {"Size up to", format_size};
    for (size_t i = 0; i < row->latency_histogram->row_count; i++) {
        const struct histogram_row *bucket = TABLE_AT(row->latency_histogram, histogram_row, i);
        plot_add(&times, bucket->to_ns, bucket->count);
    }
    for (size_t i = 0; i < row->size_histogram->row_count; i++) {
        const struct io_size_row *bucket = TABLE_AT(row->size_histogram, io_size_row, i);
        plot_add(&sizes, bucket->max_size_bytes, bucket->count);
    }
    if (times.total < LEAST_DETAILED_CALLS)
        return false;
    screen_heading(output, "%s", row->label);
    for (size_t line = 0; line <= MAX(times.counts.count, sizes.counts.count); line++) {
        print_plot_line(&times, line, output);
        if (sizes.counts.count && line <= sizes.counts.count)
            print_plot_line(&sizes, line, output);
        screen_end_line(output);
    }
    return true;
}

void io_print(const struct document *document, struct output *output)
{
    const struct table *rows = document->rows;
    if (rows->row_count)
        screen_table(output, rows, 0);
    for (size_t row = 0, shown = 0; row < rows->row_count && shown < DETAILED_ROWS; row++)
        shown += print_histograms(TABLE_AT(rows, io_row, row), output);
}
