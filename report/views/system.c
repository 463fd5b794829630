/* The machine around the targets. */
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/system/load.h"
#include "report/views/views.h"

#define SPARKLINE_STEPS 32
#define TITLE_WIDTH 36
#define FIGURE_WIDTH 10

enum {
    METRIC,
    TITLE,
    MEAN,
    PEAK,
    SERIES,
    SHOWN_MEAN,
    SHOWN_PEAK
};
static const struct column metric_columns[] = {
    [METRIC] = {"metric", NULL, COLUMN_TEXT}, [TITLE] = {"title", NULL, COLUMN_TEXT},
    [MEAN] = {"mean", NULL, COLUMN_REAL},     [PEAK] = {"peak", NULL, COLUMN_REAL},
    [SERIES] = {NULL, NULL, COLUMN_LIST},     [SHOWN_MEAN] = {NULL, NULL, COLUMN_TEXT},
    [SHOWN_PEAK] = {NULL, NULL, COLUMN_TEXT},
};

static const struct column cpu_columns[] = {
    {"cpu", "CPU", COLUMN_ID},
    {"core", "Core", COLUMN_ID},
    {"package", "Package", COLUMN_ID},
    {"node", "Node", COLUMN_ID},
    {"busy_pct", "Busy", COLUMN_PERCENT},
    {NULL, "", COLUMN_BAR},
    {"user_pct", "User", COLUMN_PERCENT},
    {"system_pct", "System", COLUMN_PERCENT},
    {"interrupt_pct", "Interrupts", COLUMN_PERCENT},
    {"steal_pct", "Steal", COLUMN_PERCENT},
    {"iowait_pct", "I/O wait", COLUMN_PERCENT},
};

static const struct column node_columns[] = {
    {"node", "Node", COLUMN_ID},
    {"cpus", "CPUs", COLUMN_COUNT},
    {"memory_bytes", "Memory", COLUMN_SIZE},
    {"busy_pct", "Busy", COLUMN_PERCENT},
    {NULL, "", COLUMN_BAR},
};

static const struct column layout_columns[] = {
    {"cpu_model", "CPU", COLUMN_TEXT},
    {"cpus", "CPUs", COLUMN_COUNT},
    {"cores", "Cores", COLUMN_COUNT},
    {"numa_nodes", "NUMA nodes", COLUMN_COUNT},
    {"features", "Features", COLUMN_LIST},
    {"memory_bytes", "Memory", COLUMN_SIZE},
    {"swap_bytes", "Swap", COLUMN_SIZE},
    {"allowed_cpus", "CPUs the target may use", COLUMN_COUNT},
    {"quota_cpus", "CPUs its cgroup allows", COLUMN_REAL},
};

static struct value spelled(struct arena *arena, const struct system_metric *metric, double value)
{
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, metric->type, system_value(metric, value));
    return value_text(arena_string(arena, buffer_string(&text)));
}

static void add_metrics(const struct system_load *load, struct document *document)
{
    struct arena *arena = &document->arena;
    DOCUMENT_ROWS(document, metric_columns);
    for (const struct system_metric *metric = system_metrics; metric->key; metric++) {
        struct table *series = table_create_list(arena, COLUMN_REAL);
        for (size_t step = 0; step < load->steps.count; step++)
            TABLE_ROW(series, value_real(system_mean(load->by_step[step], metric->index)));
        const double mean = system_mean(load->whole, metric->index);
        const double peak = load->peaks[metric->index];
        TABLE_ROW(document->rows, value_text(metric->key), value_text(metric->title),
                  value_real(mean), value_real(peak), value_table(series),
                  spelled(arena, metric, mean), spelled(arena, metric, peak));
    }
}

static struct cpu_place place_of(const struct system_load *load, uint32_t cpu)
{
    const struct system_layout_record *layout = load->layout;
    if (cpu < layout->cpus.count && layout->cpus.items[cpu].cpu == cpu)
        return layout->cpus.items[cpu];
    VECTOR_EACH (place, &layout->cpus)
        if (place->cpu == cpu)
            return *place;
    return (struct cpu_place){cpu, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED};
}

static struct table *cpu_table(const struct system_load *load, struct arena *arena)
{
    struct table *table = TABLE_CREATE(arena, cpu_columns);
    VECTOR_EACH (cpu, &load->cpus) {
        const struct cpu_place place = place_of(load, cpu->cpu);
        const struct value busy = value_real(cpu_state_pct(cpu, CPU_STATE_COUNT));
        struct value *cells =
            TABLE_ROW(table, value_number(cpu->cpu), value_number(place.core),
                      value_number(place.package), value_number(place.node), busy, busy);
        cells += table_column(table, "user_pct") - table->columns;
        for (enum cpu_state state = CPU_USER; state < CPU_IDLE; state++)
            cells[state] = value_real(cpu_state_pct(cpu, state));
    }
    return table;
}

static struct table *node_table(const struct system_load *load, struct arena *arena)
{
    struct table *table = TABLE_CREATE(arena, node_columns);
    VECTOR_EACH (node, &load->layout->nodes) {
        struct cpu_ticks sum = {0};
        uint64_t count = 0;
        VECTOR_EACH (cpu, &load->cpus) {
            if (place_of(load, cpu->cpu).node != node->node)
                continue;
            count++;
            for (size_t state = 0; state < CPU_STATE_COUNT; state++)
                sum.ticks[state] += cpu->ticks[state];
        }
        const struct value busy = value_real(cpu_state_pct(&sum, CPU_STATE_COUNT));
        TABLE_ROW(table, value_number(node->node), value_number(count),
                  value_number(node->memory_bytes), busy, busy);
    }
    return table;
}

static struct table *layout_table(const struct profile *profile, const struct system_load *load,
                                  struct arena *arena)
{
    const struct system_layout_record *layout = load->layout;
    CLEANUP(id_map_deinit) struct id_map cores = {0};
    VECTOR_EACH (place, &layout->cpus)
        if (place->core != NOT_MEASURED)
            id_map_set(&cores, key_pair((uint32_t)place->package, (uint32_t)place->core), 1);
    struct table *features = table_create_list(arena, COLUMN_TEXT);
    VECTOR_EACH (feature, &layout->features)
        TABLE_ROW(features, value_text(arena_string(arena, *feature)));
    struct table *table = TABLE_CREATE(arena, layout_columns);
    TABLE_ROW(table, value_text(profile->inputs.items[0].header->cpu_model),
              value_nonzero(layout->cpus.count), value_nonzero(cores.count),
              value_nonzero(layout->nodes.count), value_table(features),
              value_number(layout->memory_bytes), value_number(layout->swap_bytes),
              value_number(layout->allowed_cpus),
              value_real(layout->quota_millicpus == NOT_MEASURED
                             ? NAN
                             : (double)layout->quota_millicpus / 1000));
    return table;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    struct arena *arena = &document->arena;
    AUTO_SYSTEM_LOAD struct system_load load;
    TRY(system_load_init(&load, profile, steps_at_most(profile, SPARKLINE_STEPS)));
    document_set(document, "machine", COLUMN_OBJECT,
                 value_table(layout_table(profile, &load, arena)));
    if (string_equal(request->by, "metric")) {
        add_metrics(&load, document);
        document_footnote(document,
                          "Lines without \"Target\" are of the whole machine. --by cpu and "
                          "--by node show how its load was spread.");
    } else {
        document->rows = (string_equal(request->by, "cpu") ? cpu_table : node_table)(&load, arena);
    }
    return NULL;
}

static void print_metric(const struct value *cells, struct output *output)
{
    double series[SPARKLINE_STEPS] = {0};
    const struct table *list = cells[SERIES].table;
    const size_t count = MIN(list->row_count, SPARKLINE_STEPS);
    for (size_t i = 0; i < count; i++)
        series[i] = list->rows[i][0].real;
    const bool is_share = string_ends_with(cells[METRIC].text, "_pct");
    screen_field(output, STYLE_PLAIN, cells[TITLE].text, TITLE_WIDTH);
    screen_print(output, STYLE_PLAIN, "%*s%*s  ", FIGURE_WIDTH, cells[SHOWN_MEAN].text,
                 FIGURE_WIDTH, cells[SHOWN_PEAK].text);
    if (screen_width(output) >= TITLE_WIDTH + 2 * FIGURE_WIDTH + 2 + count)
        screen_sparkline(output, series, count,
                         is_share ? 100 : fmax(cells[PEAK].real, cells[MEAN].real));
    screen_end_line(output);
}

static void print(const struct document *document, struct output *output)
{
    const struct table *rows = document->rows;
    const struct table *machine = document_get(document, "machine").table;
    const bool has_quota = table_get(machine, 0, "quota_cpus").present;
    screen_fields(output, machine, 0, 0);
    screen_end_line(output);
    if (!table_column(rows, "metric")) {
        screen_table(output, rows, 0);
        return;
    }
    screen_print(output, STYLE_DIM, "%*s%*s  Over time", TITLE_WIDTH + FIGURE_WIDTH, "Mean",
                 FIGURE_WIDTH, "Peak");
    screen_end_line(output);
    AUTO_BUFFER struct buffer missing = {0};
    for (size_t row = 0; row < rows->row_count; row++) {
        if (rows->rows[row][MEAN].present)
            print_metric(rows->rows[row], output);
        else if (has_quota || !string_equal(rows->rows[row][METRIC].text, "throttled_cpus"))
            buffer_printf(&missing, "%s%s", missing.size ? ", " : "", rows->rows[row][METRIC].text);
    }
    if (missing.size)
        screen_paragraph(output, STYLE_DIM, 0, "Not measured: %s.", buffer_string(&missing));
}

const struct view system_view = {
    .name = "system",
    .summary = "the machine's layout and load: CPUs, memory, disks, network",
    .by = "metric|cpu|node",
    .build = build,
    .print = print,
};
