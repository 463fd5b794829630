/* The machine around the targets. */
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/system/load.h"
#include "report/views/views.h"

#define SPARKLINE_STEPS 32
#define TITLE_WIDTH 36
#define FIGURE_WIDTH 10

struct metric_row {
    const char *metric;
    const char *title;
    struct real_cell mean;
    struct real_cell peak;
    const struct table *series;
    const char *shown_mean;
    const char *shown_peak;
};

static const struct column metric_columns[] = {
    DATA_COLUMN(metric_row, metric, COLUMN_TEXT),
    DATA_COLUMN(metric_row, title, COLUMN_TEXT),
    DATA_COLUMN(metric_row, mean, COLUMN_REAL),
    DATA_COLUMN(metric_row, peak, COLUMN_REAL),
    SCREEN_COLUMN(metric_row, series, NULL, COLUMN_LIST),
    SCREEN_COLUMN(metric_row, shown_mean, NULL, COLUMN_TEXT),
    SCREEN_COLUMN(metric_row, shown_peak, NULL, COLUMN_TEXT),
};

struct cpu_row {
    struct number_cell cpu;
    struct number_cell core;
    struct number_cell package;
    struct number_cell node;
    struct real_cell busy_pct;
    struct real_cell user_pct;
    struct real_cell system_pct;
    struct real_cell interrupt_pct;
    struct real_cell steal_pct;
    struct real_cell iowait_pct;
};

static const struct column cpu_columns[] = {
    COLUMN(cpu_row, cpu, "CPU", COLUMN_ID),
    COLUMN(cpu_row, core, "Core", COLUMN_ID),
    COLUMN(cpu_row, package, "Package", COLUMN_ID),
    COLUMN(cpu_row, node, "Node", COLUMN_ID),
    COLUMN(cpu_row, busy_pct, "Busy", COLUMN_PERCENT),
    SCREEN_COLUMN(cpu_row, busy_pct, "", COLUMN_BAR),
    COLUMN(cpu_row, user_pct, "User", COLUMN_PERCENT),
    COLUMN(cpu_row, system_pct, "System", COLUMN_PERCENT),
    COLUMN(cpu_row, interrupt_pct, "Interrupts", COLUMN_PERCENT),
    COLUMN(cpu_row, steal_pct, "Steal", COLUMN_PERCENT),
    COLUMN(cpu_row, iowait_pct, "I/O wait", COLUMN_PERCENT),
};

struct node_row {
    struct number_cell node;
    struct number_cell cpus;
    struct number_cell memory_bytes;
    struct real_cell busy_pct;
};

static const struct column node_columns[] = {
    COLUMN(node_row, node, "Node", COLUMN_ID),
    COLUMN(node_row, cpus, "CPUs", COLUMN_COUNT),
    COLUMN(node_row, memory_bytes, "Memory", COLUMN_SIZE),
    COLUMN(node_row, busy_pct, "Busy", COLUMN_PERCENT),
    SCREEN_COLUMN(node_row, busy_pct, "", COLUMN_BAR),
};

struct machine_facts {
    const char *cpu_model;
    struct number_cell cpus;
    struct number_cell cores;
    struct number_cell numa_nodes;
    const struct table *features;
    struct number_cell memory_bytes;
    struct number_cell swap_bytes;
    struct number_cell allowed_cpus;
    struct real_cell quota_cpus;
};

static const struct column layout_columns[] = {
    COLUMN(machine_facts, cpu_model, "CPU", COLUMN_TEXT),
    COLUMN(machine_facts, cpus, "CPUs", COLUMN_COUNT),
    COLUMN(machine_facts, cores, "Cores", COLUMN_COUNT),
    COLUMN(machine_facts, numa_nodes, "NUMA nodes", COLUMN_COUNT),
    COLUMN(machine_facts, features, "Features", COLUMN_LIST),
    COLUMN(machine_facts, memory_bytes, "Memory", COLUMN_SIZE),
    COLUMN(machine_facts, swap_bytes, "Swap", COLUMN_SIZE),
    COLUMN(machine_facts, allowed_cpus, "CPUs the target may use", COLUMN_COUNT),
    COLUMN(machine_facts, quota_cpus, "CPUs its cgroup allows", COLUMN_REAL),
};

static const char *spelled(struct arena *arena, const struct system_metric *metric, double value)
{
    AUTO_BUFFER struct buffer text = {0};
    screen_append_value(&text, metric->type, system_value(metric, value));
    return arena_string(arena, buffer_string(&text));
}

static void add_metrics(const struct system_load *load, struct document *document)
{
    struct arena *arena = &document->arena;
    DOCUMENT_ROWS(document, metric_columns);
    for (const struct system_metric *metric = system_metrics; metric->key; metric++) {
        struct table *series = LIST_CREATE(arena, real_item, real, COLUMN_REAL);
        for (size_t step = 0; step < load->steps.count; step++)
            TABLE_ADD(series, real_item,
                      .real = real_cell(system_mean(load->by_step[step], metric->index)));
        const double mean = system_mean(load->whole, metric->index);
        const double peak = load->peaks[metric->index];
        TABLE_ADD(document->rows, metric_row, .metric = metric->key, .title = metric->title,
                  .mean = real_cell(mean), .peak = real_cell(peak), .series = series,
                  .shown_mean = spelled(arena, metric, mean),
                  .shown_peak = spelled(arena, metric, peak));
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
        const struct real_cell busy = real_cell(cpu_state_pct(cpu, CPU_STATE_COUNT));
        TABLE_ADD(table, cpu_row, .cpu = number_cell(cpu->cpu), .core = number_cell(place.core),
                  .package = number_cell(place.package), .node = number_cell(place.node),
                  .busy_pct = busy, .user_pct = real_cell(cpu_state_pct(cpu, CPU_USER)),
                  .system_pct = real_cell(cpu_state_pct(cpu, CPU_SYSTEM)),
                  .interrupt_pct = real_cell(cpu_state_pct(cpu, CPU_INTERRUPT)),
                  .steal_pct = real_cell(cpu_state_pct(cpu, CPU_STEAL)),
                  .iowait_pct = real_cell(cpu_state_pct(cpu, CPU_IO_WAIT)));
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
        const struct real_cell busy = real_cell(cpu_state_pct(&sum, CPU_STATE_COUNT));
        TABLE_ADD(table, node_row, .node = number_cell(node->node), .cpus = number_cell(count),
                  .memory_bytes = number_cell(node->memory_bytes), .busy_pct = busy);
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
    struct table *features = LIST_CREATE(arena, text_item, text, COLUMN_TEXT);
    VECTOR_EACH (feature, &layout->features)
        TABLE_ADD(features, text_item, .text = arena_string(arena, *feature));
    struct table *table = TABLE_CREATE(arena, layout_columns);
    TABLE_ADD(table, machine_facts, .cpu_model = profile->inputs.items[0].header->cpu_model,
              .cpus = nonzero_cell(layout->cpus.count), .cores = nonzero_cell(cores.count),
              .numa_nodes = nonzero_cell(layout->nodes.count), .features = features,
              .memory_bytes = number_cell(layout->memory_bytes),
              .swap_bytes = number_cell(layout->swap_bytes),
              .allowed_cpus = number_cell(layout->allowed_cpus),
              .quota_cpus = real_cell(layout->quota_millicpus == NOT_MEASURED
                                          ? NAN
                                          : (double)layout->quota_millicpus / 1000));
    return table;
}

struct system_members {
    const struct table *machine;
};

static const struct column member_columns[] = {
    DATA_COLUMN(system_members, machine, COLUMN_OBJECT),
};

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    struct arena *arena = &document->arena;
    AUTO_SYSTEM_LOAD struct system_load load;
    TRY(system_load_init(&load, request->query, steps_at_most(request->query, SPARKLINE_STEPS)));
    struct system_members *members = DOCUMENT_MEMBERS(document, system_members, member_columns);
    members->machine = layout_table(profile, &load, arena);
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

static void print_metric(const struct metric_row *row, struct output *output)
{
    double series[SPARKLINE_STEPS] = {0};
    const struct table *list = row->series;
    const size_t count = MIN(list->row_count, SPARKLINE_STEPS);
    for (size_t i = 0; i < count; i++)
        series[i] = cell_real(TABLE_AT(list, real_item, i)->real);
    const bool is_share = string_ends_with(row->metric, "_pct");
    screen_field(output, STYLE_PLAIN, row->title, TITLE_WIDTH);
    screen_print(output, STYLE_PLAIN, "%*s%*s  ", FIGURE_WIDTH, row->shown_mean, FIGURE_WIDTH,
                 row->shown_peak);
    if (screen_width(output) >= TITLE_WIDTH + 2 * FIGURE_WIDTH + 2 + count)
        screen_sparkline(output, series, count,
                         is_share ? 100 : fmax(cell_real(row->peak), cell_real(row->mean)));
    screen_end_line(output);
}

static void print(const struct document *document, struct output *output)
{
    const struct table *rows = document->rows;
    const struct table *machine = MEMBERS_OF(document, system_members)->machine;
    const bool has_quota = cell_known(TABLE_AT(machine, machine_facts, 0)->quota_cpus);
    screen_fields(output, machine, 0, 0);
    screen_end_line(output);
    if (!TABLE_HOLDS(rows, metric_row)) {
        screen_table(output, rows, 0);
        return;
    }
    screen_print(output, STYLE_DIM, "%*s%*s  Over time", TITLE_WIDTH + FIGURE_WIDTH, "Mean",
                 FIGURE_WIDTH, "Peak");
    screen_end_line(output);
    AUTO_BUFFER struct buffer missing = {0};
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct metric_row *metric = TABLE_AT(rows, metric_row, row);
        if (cell_known(metric->mean))
            print_metric(metric, output);
        else if (has_quota || !string_equal(metric->metric, "throttled_cpus"))
            buffer_printf(&missing, "%s%s", missing.size ? ", " : "", metric->metric);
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
