/* Where the CPU's pipeline slots went. */
#include "report/views/topdown_rows.h"
#include "report/views/views.h"

/* Children that exceed their parent by more are pointed out. */
#define OVERLAP_PCT 5
#define MISPREDICTS_WORTH_FINDING_PCT 10

static const struct column core_columns[] = {
    {"pmu", NULL, COLUMN_TEXT},           {"cpu", NULL, COLUMN_TEXT},
    {"cycles_pct", NULL, COLUMN_PERCENT}, {"ipc", NULL, COLUMN_REAL},
    {"explanation", NULL, COLUMN_TEXT},
};

static const struct column group_columns[] = {
    {"group", "Group", COLUMN_ID},
    {"pmu", NULL, COLUMN_TEXT},
    {"running_ns", "Counted", COLUMN_DURATION},
    {"enabled_ns", "Of", COLUMN_DURATION},
    {"running_pct", "Share", COLUMN_PERCENT},
    {"counters", NULL, COLUMN_LIST},
    {NULL, "Counters", COLUMN_TEXT},
};

static void add_group(struct table *table, const struct counts *counts, size_t index)
{
    const struct counted_group *group = &counts->groups.items[index];
    const struct group_sum *sum = &counts->slices.items->groups[index];
    struct table *names = table_create_list(table->arena, COLUMN_TEXT);
    AUTO_BUFFER struct buffer joined = {0};
    VECTOR_EACH (name, &group->names) {
        TABLE_ROW(names, value_text(arena_string(table->arena, *name)));
        buffer_printf(&joined, "%s%s", joined.size ? " " : "", *name);
    }
    TABLE_ROW(
        table, value_number(index + 1),
        value_text(arena_string(table->arena, counts->pmus.items[group->pmu].record.name)),
        value_number(whole_count(sum->running_ns)), value_number(whole_count(sum->enabled_ns)),
        value_real(sum->running_ns > sum->enabled_ns ? 100
                                                     : 100 * sum->running_ns / sum->enabled_ns),
        value_table(names), value_text(arena_string(table->arena, buffer_string(&joined))));
}

static void set_groups(struct document *document, const struct counts *counts)
{
    struct table *table = TABLE_CREATE(&document->arena, group_columns);
    if (counts->pmus.count > 1)
        table_column(table, "pmu")->heading = "Cores";
    for (size_t i = 0; i < counts->groups.count; i++)
        add_group(table, counts, i);
    document_set(document, "groups", COLUMN_TABLE, value_table(table));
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
    topdown_add_rows(document->rows, topdown, NULL, 0);
    TABLE_ROW(cores, table_get(document->rows, first_row, "pmu"),
              value_text(topdown->pmu->model.name), value_real(cycles_pct),
              value_real(topdown->ipc), value_text(topdown_explain(topdown, arena)));
    add_remarks(document, topdown);
}

/* Those of the busiest kind of core also stand on their own, for readers that expect one. */
static void set_cores(struct document *document, const struct table *cores)
{
    size_t busiest = 0;
    for (size_t i = 1; i < cores->row_count; i++) {
        if (table_get(cores, i, "cycles_pct").real > table_get(cores, busiest, "cycles_pct").real)
            busiest = i;
    }
    document_set(document, "cpu", COLUMN_TEXT, table_get(cores, busiest, "cpu"));
    document_set(document, "ipc", COLUMN_REAL, table_get(cores, busiest, "ipc"));
    document_set(document, "explanation", COLUMN_TEXT, table_get(cores, busiest, "explanation"));
    document_set(document, "cores", COLUMN_TABLE, value_table(cores));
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
    set_cores(document, cores);
    set_groups(document, counts);
    return NULL;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    uint32_t slicing = 0;
    TRY(parse_choice(request->by, topdown_view.by, &slicing));
    AUTO_COUNTS struct counts counts;
    TRY(topdown_counts_load(&counts, request->profile, slicing));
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
static size_t print_core(const struct document *document, const struct table *cores, size_t core,
                         size_t first_row, struct output *output)
{
    const char *pmu = table_get(cores, core, "pmu").text;
    struct table tree = *document->rows;
    tree.rows += first_row;
    for (tree.row_count = 0; first_row + tree.row_count < document->rows->row_count;
         tree.row_count++) {
        if (table_get(document->rows, first_row + tree.row_count, "pmu").text != pmu)
            break;
    }
    screen_print(output, STYLE_BOLD, "Top-down on %s", table_get(cores, core, "cpu").text);
    if (cores->row_count > 1)
        screen_print(output, STYLE_BOLD, ", %.1f%% of the cycles",
                     table_get(cores, core, "cycles_pct").real);
    if (table_get(cores, core, "ipc").present)
        screen_print(output, STYLE_BOLD, ", %.2f instructions a cycle",
                     table_get(cores, core, "ipc").real);
    screen_end_line(output);
    screen_end_line(output);
    if (table_get(cores, core, "explanation").present) {
        screen_paragraph(output, STYLE_WARM, 0, "%s", table_get(cores, core, "explanation").text);
        screen_end_line(output);
    }
    screen_table(output, &tree, 0);
    screen_end_line(output);
    return first_row + tree.row_count;
}

static void print(const struct document *document, struct output *output)
{
    const struct value cores = document_get(document, "cores");
    if (!cores.present) {
        screen_table(output, document->rows, 0);
        return;
    }
    for (size_t core = 0, row = 0; core < cores.table->row_count; core++)
        row = print_core(document, cores.table, core, row, output);
    screen_table(output, document_get(document, "groups").table, 0);
}

const struct view topdown_view = {
    .name = "topdown",
    .summary = "where the CPU's pipeline loses its time",
    .by = "all|thread|function|time", /* in the order of enum slicing */
    .text_rows = 80,
    .build = build,
    .print = print,
};
