/* Where the CPU's pipeline slots went. */
#include "report/views/topdown_rows.h"
#include "report/views/views.h"

/* Children that exceed their parent by more are pointed out. */
#define OVERLAP_PCT 5
#define MISPREDICTS_WORTH_FINDING_PCT 10

struct core_row {
    const char *pmu;
    const char *cpu;
    struct real_cell cycles_pct;
    struct real_cell ipc;
    const char *explanation;
};

static const struct column core_columns[] = {
    DATA_COLUMN(core_row, pmu, COLUMN_TEXT),           DATA_COLUMN(core_row, cpu, COLUMN_TEXT),
    DATA_COLUMN(core_row, cycles_pct, COLUMN_PERCENT), DATA_COLUMN(core_row, ipc, COLUMN_REAL),
    DATA_COLUMN(core_row, explanation, COLUMN_TEXT),
};

struct counter_group_row {
    struct number_cell group;
    const char *pmu;
    struct number_cell running_ns;
    struct number_cell enabled_ns;
    struct real_cell running_pct;
    const struct table *counters;
    const char *joined_counters;
};

static const struct column group_columns[] = {
    COLUMN(counter_group_row, group, "Group", COLUMN_ID),
    DATA_COLUMN(counter_group_row, pmu, COLUMN_TEXT),
    COLUMN(counter_group_row, running_ns, "Counted", COLUMN_DURATION),
    COLUMN(counter_group_row, enabled_ns, "Of", COLUMN_DURATION),
    COLUMN(counter_group_row, running_pct, "Share", COLUMN_PERCENT),
    DATA_COLUMN(counter_group_row, counters, COLUMN_LIST),
    SCREEN_COLUMN(counter_group_row, joined_counters, "Counters", COLUMN_TEXT),
};

static void add_group(struct table *table, const struct counts *counts, size_t index)
{
    const struct counted_group *group = &counts->groups.items[index];
    const struct group_sum *sum = &counts->slices.items->groups[index];
    struct table *names = LIST_CREATE(table->arena, text_item, text, COLUMN_TEXT);
    AUTO_BUFFER struct buffer joined = {0};
    VECTOR_EACH (name, &group->names) {
        TABLE_ADD(names, text_item, .text = arena_string(table->arena, *name));
        buffer_printf(&joined, "%s%s", joined.size ? " " : "", *name);
    }
    TABLE_ADD(
        table, counter_group_row, .group = number_cell(index + 1),
        .pmu = arena_string(table->arena, counts->pmus.items[group->pmu].record.name),
        .running_ns = number_cell(whole_count(sum->running_ns)),
        .enabled_ns = number_cell(whole_count(sum->enabled_ns)),
        .running_pct = real_cell(
            sum->running_ns > sum->enabled_ns ? 100 : 100 * sum->running_ns / sum->enabled_ns),
        .counters = names, .joined_counters = arena_string(table->arena, buffer_string(&joined)));
}

static struct table *group_table(struct document *document, const struct counts *counts)
{
    struct table *table = TABLE_CREATE(&document->arena, group_columns);
    if (counts->pmus.count > 1)
        TABLE_COLUMN(table, counter_group_row, pmu)->heading = "Cores";
    for (size_t i = 0; i < counts->groups.count; i++)
        add_group(table, counts, i);
    return table;
}

static bool children_overlap(const struct topdown *topdown)
{
    VECTOR_EACH (parent, &topdown->nodes) {
        double sum_pct = 0;
        VECTOR_EACH (node, &topdown->nodes)
            sum_pct += metric_parent(node->metric) == parent->metric ? node->pct : 0;
        if (sum_pct > parent->pct + OVERLAP_PCT)
            return true;
    }
    return false;
}

static void add_remarks(struct document *document, const struct topdown *topdown)
{
    VECTOR_EACH (problem, &topdown->problems)
        document_warn(document, "topdown-figure-refused", "%s", *problem);
    if (children_overlap(topdown))
        document_footnote(document, "Some parts add up to more than their parent: they are "
                                    "estimates from stalls that can overlap. Rank them by size.");
    if (topdown_figure(topdown, "bad_speculation") >= MISPREDICTS_WORTH_FINDING_PCT)
        document_footnote(document, "'krecord --branches' and 'kreport branches' find the branches "
                                    "behind bad speculation.");
}

static void add_core(struct document *document, struct table *cores, const struct topdown *topdown,
                     double cycles_pct)
{
    struct arena *arena = &document->arena;
    const size_t first_row = document->rows->row_count;
    topdown_add_rows(document->rows, topdown, (struct slice_label){0});
    TABLE_ADD(cores, core_row,
              .pmu = first_row < document->rows->row_count
                         ? TABLE_AT(document->rows, topdown_row, first_row)->pmu
                         : NULL,
              .cpu = topdown->pmu->model.name, .cycles_pct = real_cell(cycles_pct),
              .ipc = real_cell(topdown->ipc), .explanation = topdown_explain(topdown, arena));
    add_remarks(document, topdown);
}

static const struct column member_columns[] = {
    DATA_COLUMN(topdown_members, cpu, COLUMN_TEXT),
    DATA_COLUMN(topdown_members, ipc, COLUMN_REAL),
    DATA_COLUMN(topdown_members, explanation, COLUMN_TEXT),
    DATA_COLUMN(topdown_members, cores, COLUMN_TABLE),
    DATA_COLUMN(topdown_members, groups, COLUMN_TABLE),
};

/* Those of the busiest kind of core also stand on their own, for readers that expect one. */
static void set_members(struct document *document, const struct table *cores,
                        const struct table *groups)
{
    const struct core_row *busiest = TABLE_AT(cores, core_row, 0);
    for (size_t i = 1; i < cores->row_count; i++) {
        const struct core_row *core = TABLE_AT(cores, core_row, i);
        if (cell_real(core->cycles_pct) > cell_real(busiest->cycles_pct))
            busiest = core;
    }
    struct topdown_members *members = DOCUMENT_MEMBERS(document, topdown_members, member_columns);
    members->cpu = busiest->cpu;
    members->ipc = busiest->ipc;
    members->explanation = busiest->explanation;
    members->cores = cores;
    members->groups = groups;
}

static struct error *build_whole(const struct counts *counts, struct document *document)
{
    document->rows = table_create(&document->arena, NULL, 0);
    topdown_add_columns(document->rows);
    struct table *cores = TABLE_CREATE(&document->arena, core_columns);
    const struct slice *slice = counts->slices.items;
    const char *refusal = NULL;
    for (struct figure_source source = {counts, slice}; source.pmu < counts->pmus.count;
         source.pmu++) {
        if (!topdown_applies(&source))
            continue;
        AUTO_TOPDOWN struct topdown topdown;
        topdown_init(&topdown, &source);
        if (topdown.refusal)
            refusal = arena_format(&document->arena, "there are no top-down figures for %s, as %s",
                                   topdown.pmu->model.name, topdown.refusal);
        else
            add_core(document, cores, &topdown,
                     100 * slice_cycles(counts, slice, source.pmu) / slice->cycles);
    }
    if (!cores->row_count)
        return error_no_data("%s", refusal ?: "the filters leave no top-down counts");
    if (refusal)
        document_warn(document, "topdown-figure-refused", "%s", refusal);
    set_members(document, cores, group_table(document, counts));
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    uint32_t slicing = 0;
    TRY(parse_choice(request->by, topdown_view.by, &slicing));
    AUTO_COUNTS struct counts counts;
    TRY(topdown_counts_load(&counts, request->query, slicing));
    VECTOR_EACH (pmu, &counts.pmus) {
        if (pmu->model.caveat)
            document_warn(document, "topdown-approximate", "%s", pmu->model.caveat);
    }
    if (slicing == SLICE_WHOLE)
        return build_whole(&counts, document);
    document->title = arena_format(&document->arena, "Top-down by %s", request->by);
    if (slicing == SLICE_FUNCTION)
        document_footnote(document,
                          "A sample gives its function all that was counted since the sample "
                          "before, so functions that take turns within a millisecond look alike. "
                          "Those with under five samples are left out.");
    return topdown_add_slices(request, &counts, slicing, document);
}

/* The rows of each kind of core stand together, and share the very string of its name. */
static size_t print_core(const struct document *document, const struct table *cores, size_t index,
                         size_t first_row, struct output *output)
{
    const struct core_row *core = TABLE_AT(cores, core_row, index);
    struct table tree = *document->rows;
    tree.rows += first_row;
    for (tree.row_count = 0; first_row + tree.row_count < document->rows->row_count;
         tree.row_count++) {
        if (TABLE_AT(document->rows, topdown_row, first_row + tree.row_count)->pmu != core->pmu)
            break;
    }
    screen_print(output, STYLE_BOLD, "Top-down on %s", core->cpu);
    if (cores->row_count > 1)
        screen_print(output, STYLE_BOLD, ", %.1f%% of the cycles", cell_real(core->cycles_pct));
    if (cell_known(core->ipc))
        screen_print(output, STYLE_BOLD, ", %.2f instructions a cycle", cell_real(core->ipc));
    screen_end_line(output);
    screen_end_line(output);
    if (core->explanation) {
        screen_paragraph(output, STYLE_WARM, 0, "%s", core->explanation);
        screen_end_line(output);
    }
    screen_table(output, &tree, 0);
    screen_end_line(output);
    return first_row + tree.row_count;
}

static void print(const struct document *document, struct output *output)
{
    if (!TABLE_HOLDS(document->members, topdown_members)) {
        screen_table(output, document->rows, 0);
        return;
    }
    const struct topdown_members *members = MEMBERS_OF(document, topdown_members);
    for (size_t core = 0, row = 0; core < members->cores->row_count; core++)
        row = print_core(document, members->cores, core, row, output);
    screen_table(output, members->groups, 0);
}

const struct view topdown_view = {
    .name = "topdown",
    .summary = "where the CPU's pipeline loses its time",
    .by = "all|thread|function|time", /* in the order of enum slicing */
    .text_rows = 80,
    .build = build,
    .print = print,
};
