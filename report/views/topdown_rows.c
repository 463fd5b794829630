#include "report/views/topdown_rows.h"

/* Five samples' worth. Fewer say little, since groups see different moments. */
#define FEWEST_FUNCTION_CYCLES 1e7

static const struct column tree_columns[] = {
    SCREEN_COLUMN(topdown_row, title, "", COLUMN_TEXT),
    DATA_COLUMN(topdown_row, metric, COLUMN_TEXT),
    DATA_COLUMN(topdown_row, parent, COLUMN_TEXT),
    DATA_COLUMN(topdown_row, level, COLUMN_ID),
    COLUMN(topdown_row, pct, "Slots", COLUMN_PERCENT),
    SCREEN_COLUMN(topdown_row, pct, "", COLUMN_BAR),
    SCREEN_COLUMN(topdown_row, mark, "", COLUMN_TEXT),
    DATA_COLUMN(topdown_row, dominant, COLUMN_FLAG),
    COLUMN(topdown_row, value, "Value", COLUMN_REAL),
    COLUMN(topdown_row, unit, "", COLUMN_TEXT),
    DATA_COLUMN(topdown_row, pmu, COLUMN_TEXT),
};

void topdown_add_columns(struct table *rows)
{
    TABLE_ADD_COLUMNS(rows, tree_columns);
}

void topdown_add_rows(struct table *rows, const struct topdown *topdown, struct slice_label label)
{
    const char *pmu = arena_string(rows->arena, topdown->pmu->record.name);
    VECTOR_EACH (node, &topdown->nodes) {
        const struct metric *metric = node->metric, *parent = metric_parent(metric);
        struct topdown_row *row = TABLE_ADD(rows, topdown_row, .label = label, .pmu = pmu);
        row->title =
            arena_format(rows->arena, "%*s%s", 2 * ((int)metric->level - 1), "", metric->title);
        row->metric = metric->name;
        row->parent = parent ? parent->name : NULL;
        row->level = number_cell(metric->level);
        row->pct = real_cell(node->pct);
        row->mark = node->dominant ? "<--" : "";
        row->dominant = flag_cell(node->dominant);
    }
    VECTOR_EACH (rate, &topdown->rates) {
        struct topdown_row *row = TABLE_ADD(rows, topdown_row, .label = label, .pmu = pmu);
        row->title = rate->rate->title;
        row->metric = rate->rate->name;
        row->value = real_cell(rate->value);
        row->unit = rate->rate->unit;
    }
}

#define LABEL_COLUMN(member, heading, type) PART_COLUMN(topdown_row, label., member, heading, type)
/* What names a slice. */
static const struct column label_columns[][3] = {
    [SLICE_THREAD] = {LABEL_COLUMN(pid, NULL, COLUMN_ID), LABEL_COLUMN(tid, "Tid", COLUMN_ID),
                      LABEL_COLUMN(thread, "Thread", COLUMN_TEXT)},
    [SLICE_FUNCTION] = {LABEL_COLUMN(function, "Function", COLUMN_FUNCTION),
                        LABEL_COLUMN(module, NULL, COLUMN_TEXT)},
    [SLICE_TIME] = {LABEL_COLUMN(time_ns, "From", COLUMN_DURATION),
                    LABEL_COLUMN(interval_ns, NULL, COLUMN_DURATION)},
};

static const struct column cycle_columns[] = {
    LABEL_COLUMN(cycles_pct, "Cycles", COLUMN_PERCENT),
    LABEL_COLUMN(ipc, "IPC", COLUMN_REAL),
};

struct slicer {
    const struct profile *profile;
    const struct counts *counts;
    enum slicing slicing;
    struct table *rows;
    bool wide; /* a row a slice, for people */
    double all_cycles;
    struct real_column *figures; /* by wide_figures */
    size_t refused;
    const char *refusal; /* the first */
};

static struct slice_label make_label(const struct slicer *slicer, uint64_t key)
{
    const struct profile *profile = slicer->profile;
    if (slicer->slicing == SLICE_THREAD) {
        const struct thread *thread = &profile->threads.items[key];
        return (struct slice_label){.pid = number_cell(thread->pid),
                                    .tid = number_cell(thread->tid),
                                    .thread = thread->name};
    }
    if (slicer->slicing == SLICE_FUNCTION) {
        const struct function *function = &profile->functions.items[key];
        return (struct slice_label){.function = function->name,
                                    .module = profile->modules.items[function->module].name};
    }
    return (struct slice_label){.time_ns = number_cell(key),
                                .interval_ns = number_cell(slicer->counts->step_ns)};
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
    TABLE_ADD_COLUMNS(rows, cycle_columns);
    slicer->rows = document->rows = rows;
    if (!slicer->wide) {
        topdown_add_columns(rows);
        return;
    }
    slicer->figures = ARENA_NEW(rows->arena, struct real_column, ARRAY_COUNT(wide_figures));
    for (size_t i = 0; i < ARRAY_COUNT(wide_figures); i++)
        slicer->figures[i] =
            table_add_real_column(rows, NULL, wide_figures[i].heading, COLUMN_PERCENT);
    static const struct column closing_columns[] = {
        SCREEN_COLUMN(topdown_row, title, "Largest", COLUMN_TEXT),
        SCREEN_COLUMN(topdown_row, pmu, "Cores", COLUMN_TEXT),
    };
    TABLE_ADD_COLUMNS(rows, closing_columns);
    if (slicer->counts->pmus.count <= 1)
        TABLE_HIDE(rows, topdown_row, pmu);
}

static void add_wide_row(const struct slicer *slicer, const struct topdown *topdown,
                         struct slice_label label)
{
    const struct topdown_node *bottleneck = topdown_bottleneck(topdown);
    struct topdown_row *row =
        TABLE_ADD(slicer->rows, topdown_row, .label = label,
                  .title = bottleneck ? bottleneck->metric->title : NULL,
                  .pmu = arena_string(slicer->rows->arena, topdown->pmu->record.name));
    for (size_t i = 0; i < ARRAY_COUNT(wide_figures); i++)
        *row_real(row, slicer->figures[i]) =
            real_cell(topdown_figure(topdown, wide_figures[i].name));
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
    struct slice_label label = make_label(slicer, source->slice->key);
    label.cycles_pct = real_cell(100 * cycles / slicer->all_cycles);
    label.ipc = real_cell(topdown.ipc);
    if (slicer->wide)
        add_wide_row(slicer, &topdown, label);
    else
        topdown_add_rows(slicer->rows, &topdown, label);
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
