#include "report/views/topdown_rows.h"

/* Five samples' worth. Fewer say little, since groups see different moments. */
#define FEWEST_FUNCTION_CYCLES 1e7
#define LABEL_LIMIT 5

enum {
    TITLE_TEXT,
    METRIC,
    PARENT,
    LEVEL,
    PCT,
    BAR,
    MARK_TEXT,
    DOMINANT,
    VALUE,
    UNIT,
    PMU,
};

static const struct column tree_columns[] = {
    [TITLE_TEXT] = {NULL, "", COLUMN_TEXT},    [METRIC] = {"metric", NULL, COLUMN_TEXT},
    [PARENT] = {"parent", NULL, COLUMN_TEXT},  [LEVEL] = {"level", NULL, COLUMN_ID},
    [PCT] = {"pct", "Slots", COLUMN_PERCENT},  [BAR] = {NULL, "", COLUMN_BAR},
    [MARK_TEXT] = {NULL, "", COLUMN_TEXT},     [DOMINANT] = {"dominant", NULL, COLUMN_FLAG},
    [VALUE] = {"value", "Value", COLUMN_REAL}, [UNIT] = {"unit", "", COLUMN_TEXT},
    [PMU] = {"pmu", NULL, COLUMN_TEXT},
};

void topdown_add_columns(struct table *rows)
{
    for (size_t i = 0; i < ARRAY_COUNT(tree_columns); i++)
        table_add_column(rows, tree_columns[i]);
}

void topdown_add_rows(struct table *rows, const struct topdown *topdown, const struct value *label,
                      size_t label_count)
{
    const struct value pmu = value_text(arena_string(rows->arena, topdown->pmu->record.name));
    VECTOR_EACH (node, &topdown->nodes) {
        const struct metric *metric = node->metric, *parent = metric_parent(metric);
        struct value *cells = table_add_row(rows, label, label_count) + label_count;
        cells[TITLE_TEXT] = value_text(
            arena_format(rows->arena, "%*s%s", 2 * ((int)metric->level - 1), "", metric->title));
        cells[METRIC] = value_text(metric->name);
        cells[PARENT] = value_text(parent ? parent->name : NULL);
        cells[LEVEL] = value_number(metric->level);
        cells[PCT] = cells[BAR] = value_real(node->pct);
        cells[MARK_TEXT] = value_text(node->dominant ? "<--" : "");
        cells[DOMINANT] = value_flag(node->dominant);
        cells[PMU] = pmu;
    }
    VECTOR_EACH (rate, &topdown->rates) {
        struct value *cells = table_add_row(rows, label, label_count) + label_count;
        cells[TITLE_TEXT] = value_text(rate->rate->title);
        cells[METRIC] = value_text(rate->rate->name);
        cells[VALUE] = value_real(rate->value);
        cells[UNIT] = value_text(rate->rate->unit);
        cells[PMU] = pmu;
    }
}

/* What names a slice, then its share of the cycles and its IPC. */
static const struct column label_columns[][LABEL_LIMIT - 2] = {
    [SLICE_THREAD] = {{"pid", NULL, COLUMN_ID},
                      {"tid", "Tid", COLUMN_ID},
                      {"thread", "Thread", COLUMN_TEXT}},
    [SLICE_FUNCTION] = {{"function", "Function", COLUMN_FUNCTION}, {"module", NULL, COLUMN_TEXT}},
    [SLICE_TIME] = {{"time_ns", "From", COLUMN_DURATION}, {"interval_ns", NULL, COLUMN_DURATION}},
};

struct slicer {
    const struct profile *profile;
    const struct counts *counts;
    enum slicing slicing;
    struct table *rows;
    bool wide; /* a row a slice, for people */
    double all_cycles;
    size_t label_count;
    size_t refused;
    const char *refusal; /* the first */
};

static void make_label(const struct slicer *slicer, uint64_t key, struct value *label)
{
    const struct profile *profile = slicer->profile;
    if (slicer->slicing == SLICE_THREAD) {
        const struct thread *thread = &profile->threads.items[key];
        label[0] = value_number(thread->pid);
        label[1] = value_number(thread->tid);
        label[2] = value_text(thread->name);
    } else if (slicer->slicing == SLICE_FUNCTION) {
        const struct function *function = &profile->functions.items[key];
        label[0] = value_text(function->name);
        label[1] = value_text(profile->modules.items[function->module].name);
    } else {
        label[0] = value_number(key);
        label[1] = value_number(slicer->counts->step_ns);
    }
}

/* The columns of a wide row. Those that no slice fills are not shown. */
static const struct {
    const char *name, *heading;
} wide_figures[] = {
    {"retiring", "Retiring"},
    {"bad_speculation", "Bad spec"},
    {"frontend_bound", "Frontend"},
    {"backend_bound", "Backend"},
    {"smt_contention", "SMT"},
    {"frontend_stall_share", "Frontend stalls"},
    {"backend_stall_share", "Backend stalls"},
    {"branch_miss_rate", "Branch misses"},
    {"cache_miss_rate", "Cache misses"},
};

static void create_table(struct slicer *slicer, struct document *document)
{
    const struct column *labels = label_columns[slicer->slicing];
    struct table *rows = table_create(&document->arena, labels, labels[2].key ? 3 : 2);
    table_add_column(rows, (struct column){"cycles_pct", "Cycles", COLUMN_PERCENT});
    slicer->label_count = table_add_column(rows, (struct column){"ipc", "IPC", COLUMN_REAL}) + 1;
    slicer->rows = document->rows = rows;
    if (!slicer->wide) {
        topdown_add_columns(rows);
        return;
    }
    for (size_t i = 0; i < ARRAY_COUNT(wide_figures); i++)
        table_add_column(rows, (struct column){NULL, wide_figures[i].heading, COLUMN_PERCENT});
    table_add_column(rows, (struct column){NULL, "Largest", COLUMN_TEXT});
    table_add_column(
        rows, (struct column){NULL, slicer->counts->pmus.count > 1 ? "Cores" : NULL, COLUMN_TEXT});
}

static void add_wide_row(const struct slicer *slicer, const struct topdown *topdown,
                         const struct value *label)
{
    struct value *cells =
        table_add_row(slicer->rows, label, slicer->label_count) + slicer->label_count;
    for (size_t i = 0; i < ARRAY_COUNT(wide_figures); i++)
        *cells++ = value_real(topdown_figure(topdown, wide_figures[i].name));
    const struct topdown_node *bottleneck = topdown_bottleneck(topdown);
    cells[0] = value_text(bottleneck ? bottleneck->metric->title : NULL);
    cells[1] = value_text(arena_string(slicer->rows->arena, topdown->pmu->record.name));
}

static void add_slice(struct slicer *slicer, const struct figure_source *source)
{
    if (!topdown_applies(source))
        return;
    const double cycles = slice_cycles(source->counts, source->slice, source->pmu);
    if (slicer->slicing == SLICE_FUNCTION && cycles < FEWEST_FUNCTION_CYCLES)
        return;
    AUTO_TOPDOWN struct topdown topdown;
    topdown_init(&topdown, source);
    if (topdown.refusal) {
        if (!slicer->refused++)
            slicer->refusal = arena_string(slicer->rows->arena, topdown.refusal);
        return;
    }
    struct value label[LABEL_LIMIT];
    make_label(slicer, source->slice->key, label);
    label[slicer->label_count - 2] = value_real(100 * cycles / slicer->all_cycles);
    label[slicer->label_count - 1] = value_real(topdown.ipc);
    if (slicer->wide)
        add_wide_row(slicer, &topdown, label);
    else
        topdown_add_rows(slicer->rows, &topdown, label, slicer->label_count);
}

struct error *topdown_add_slices(const struct view_request *request, const struct counts *counts,
                                 enum slicing slicing, struct document *document)
{
    struct slicer slicer = {request->profile, counts, slicing,
                            .wide = request->format == FORMAT_TEXT};
    create_table(&slicer, document);
    VECTOR_EACH (slice, &counts->slices)
        slicer.all_cycles += slice->cycles;
    VECTOR_EACH (slice, &counts->slices) {
        for (uint32_t pmu = 0; pmu < counts->pmus.count; pmu++)
            add_slice(&slicer, &(struct figure_source){counts, slice, pmu});
    }
    if (!slicer.rows->row_count)
        return error_no_data("there are no top-down figures by %s, as %s", request->by,
                             slicer.refusal ?: "too little was counted. Record a longer run");
    if (slicer.refused)
        document_warn(document, "topdown-rows-refused", "%zu of the rows by %s are left out, as %s",
                      slicer.refused, request->by, slicer.refusal);
    return NULL;
}
