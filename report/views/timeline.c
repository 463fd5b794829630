/* Load over time, to find the part worth giving to --time. */
#include "common/base/id_map.h"
#include "common/cli/units.h"
#include "common/gc/pauses.h"
#include "common/heap/curve.h"
#include "common/locks/wait_pass.h"
#include "common/profile/passes.h"
#include "common/system/load.h"
#include "report/views/views.h"

#define DEFAULT_TEXT_STEPS 50
#define MOST_STEPS 100000
#define TITLE_WIDTH 22

struct timeline_options {
    uint64_t interval_ns;
};

static const struct option_spec options[] = {
    {"interval", 0, OPTION_DURATION, offsetof(struct timeline_options, interval_ns), "TIME",
     "the length of a row (default: a round one that suits the recording)"},
    {0},
};

struct timeline_row {
    struct number_cell time_ns;
    struct number_cell duration_ns;
    struct number_cell samples;
    struct number_cell cpu_ns;
    struct real_cell cpus_busy;
    struct real_cell load_pct;
    struct number_cell lock_wait_ns;
    struct real_cell lock_wait_pct; /* of the most contended row's rate */
    const char *top_wait_function;
    struct real_cell top_function_pct;
    const char *top_function;
    struct number_cell value;
    struct number_cell heap_bytes;
    struct number_cell alloc_bytes;
    struct number_cell gc_pause_ns, gc_after_bytes;
    union metric_cell {
        struct number_cell number;
        struct real_cell real;
    } metrics[METRIC_COUNT]; /* each as its metric's type says */
};

static const struct column columns[] = {
    COLUMN(timeline_row, time_ns, "From", COLUMN_DURATION),
    DATA_COLUMN(timeline_row, duration_ns, COLUMN_DURATION),
    DATA_COLUMN(timeline_row, samples, COLUMN_COUNT),
    DATA_COLUMN(timeline_row, cpu_ns, COLUMN_DURATION),
    COLUMN(timeline_row, cpus_busy, "CPUs", COLUMN_REAL),
    SCREEN_COLUMN(timeline_row, load_pct, "", COLUMN_BAR),
    COLUMN(timeline_row, lock_wait_ns, "Lock wait", COLUMN_DURATION),
    SCREEN_COLUMN(timeline_row, lock_wait_pct, "", COLUMN_BAR),
    COLUMN(timeline_row, top_function_pct, "Share", COLUMN_PERCENT),
    COLUMN(timeline_row, top_function, "Top function", COLUMN_FUNCTION),
};

/* After the machine's, which keep their places in CSV. */
static const struct column last_column =
    DATA_COLUMN(timeline_row, top_wait_function, COLUMN_FUNCTION);

#define CELL(member) offsetof(struct timeline_row, member)

/* The sparklines, each of which is left out if it is flat at zero. */
static const struct {
    size_t offset;
    const char *title;
} curves[] = {
    {CELL(cpus_busy), "Target's CPUs"},
    {CELL(samples), "Samples"},
    {CELL(lock_wait_ns), "Lock wait"},
    {CELL(metrics[SYSTEM_TARGET_RUNQUEUE_US]), "Waiting for a CPU"},
    {CELL(metrics[SYSTEM_THROTTLED_US]), "Held by quota"},
    {CELL(gc_pause_ns), "GC pauses"},
    {CELL(gc_after_bytes), "Heap after GC"},
    {CELL(heap_bytes), "Heap"},
    {CELL(metrics[SYSTEM_TARGET_RSS_KIB]), "Resident memory"},
    {CELL(metrics[SYSTEM_TARGET_MINOR_FAULTS]), "Faults/s"},
    {CELL(metrics[METRIC_BUSY]), "Machine busy"},
    {CELL(metrics[METRIC_STEAL]), "Steal"},
    {CELL(metrics[SYSTEM_DISK_READ_BYTES]), "Disk read/s"},
    {CELL(metrics[SYSTEM_DISK_WRITTEN_BYTES]), "Disk written/s"},
    {CELL(metrics[SYSTEM_RECEIVED_BYTES]), "Network in/s"},
    {CELL(metrics[SYSTEM_SENT_BYTES]), "Network out/s"},
};

struct step_leader {
    uint32_t function;
    uint64_t weight;
};

struct timeline_step {
    struct cost cost;
    uint64_t recorded_ns; /* less than its length where there are gaps between the inputs */
    uint64_t lock_wait_ns;
    struct step_leader running, waiting;
};

struct function_weights {
    struct id_map slots; /* by step and function */
    u64_vector weights;
};

struct timeline {
    const struct query *query;
    struct steps steps;
    struct timeline_step *list;
    struct function_weights running, waiting;
    struct lock_catalog catalog;
    bool has_locks;
};

static void timeline_deinit(struct timeline *timeline)
{
    free(timeline->list);
    id_map_deinit(&timeline->running.slots);
    vector_deinit(&timeline->running.weights);
    id_map_deinit(&timeline->waiting.slots);
    vector_deinit(&timeline->waiting.weights);
    lock_catalog_deinit(&timeline->catalog);
}

static void add_weight(struct function_weights *sums, size_t step, struct step_leader added,
                       struct step_leader *leader)
{
    const uint32_t slot = id_map_intern(&sums->slots, key_pair((uint32_t)step, added.function),
                                        (uint32_t)sums->weights.count + 1);
    if (slot > sums->weights.count)
        vector_push(&sums->weights, 0);
    added.weight = sums->weights.items[slot - 1] += added.weight;
    if (added.weight > leader->weight)
        *leader = added;
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct timeline *timeline = context;
    const struct profile *profile = timeline->query->profile;
    if (sample->hidden)
        return;
    const size_t index = steps_index(&timeline->steps, sample->time_ns);
    struct timeline_step *step = &timeline->list[index];
    cost_add(&step->cost, sample->cost);

    const uint32_t function =
        frame_innermost(profile, stack_frame(profile, sample->stack))->function;
    add_weight(&timeline->running, index, (struct step_leader){function, sample->cost.weight},
               &step->running);
}

/* A long wait is spread over the steps that it spans, and a tally over its interval. */
static void add_waits(void *context, const struct seen_waits *waits)
{
    struct timeline *timeline = context;
    const struct steps *steps = &timeline->steps;
    if (!waits->contends || waits->selection != SELECTION_SHOWN)
        return;
    const uint64_t span_ns = MAX(waits->span_ns, 1);
    const uint64_t end_ns = waits->start_ns + span_ns;
    const uint32_t site = site_of_stack(&timeline->catalog.sites, waits->key.stack);
    const uint32_t function = site_at(timeline->query->profile, site).function;
    for (size_t i = steps_index(steps, waits->start_ns);
         i < steps->count && steps_start_ns(steps, i) < end_ns; i++) {
        const uint64_t part_ns =
            share_of(waits->times.wait_ns,
                     (double)steps_overlap_ns(steps, i, waits->start_ns, end_ns) / (double)span_ns);
        timeline->list[i].lock_wait_ns += part_ns;
        add_weight(&timeline->waiting, i, (struct step_leader){function, part_ns},
                   &timeline->list[i].waiting);
    }
}

static uint64_t length_ns(const struct steps *steps, size_t index)
{
    return steps_overlap_ns(steps, index, 0, UINT64_MAX);
}

static void add_recorded_time(struct timeline *timeline, const struct input *input)
{
    const struct steps *steps = &timeline->steps;
    const uint64_t end_ns = axis_time_ns(input, input->duration_ns);
    for (size_t i = steps_index(steps, input->offset_ns);
         i < steps->count && steps_start_ns(steps, i) < end_ns; i++) {
        uint64_t *recorded_ns = &timeline->list[i].recorded_ns;
        const uint64_t more_ns = steps_overlap_ns(steps, i, input->offset_ns, end_ns);
        *recorded_ns += MIN(more_ns, length_ns(steps, i) - *recorded_ns);
    }
}

static void collect(struct timeline *timeline)
{
    const struct query *query = timeline->query;
    timeline->list = NEW_ARRAY(struct timeline_step, timeline->steps.count);
    VECTOR_EACH (input, &query->profile->inputs)
        add_recorded_time(timeline, input);
    query_each_sample(query, query->event, add_sample, timeline);
    AUTO_ERROR struct error *error = lock_catalog_init(&timeline->catalog, query);
    timeline->has_locks = !error && (timeline->catalog.measures & MEASURES_LOCKS);
    if (timeline->has_locks)
        wait_pass(&timeline->catalog, &(struct wait_visitor){.waits = add_waits}, timeline);
}

static double load_of(const struct timeline *timeline, size_t index)
{
    return (double)timeline->list[index].cost.weight / (double)timeline->list[index].recorded_ns;
}

static double waiters_of(const struct timeline *timeline, size_t index)
{
    return (double)timeline->list[index].lock_wait_ns / (double)timeline->list[index].recorded_ns;
}

/* The option that leaves just this step. */
static const char *time_option(struct document *document, const struct steps *steps, size_t index)
{
    const double start_s = (double)steps_start_ns(steps, index) / (double)NS_PER_S;
    return arena_format(&document->arena, "--time %.9gs..%.9gs", start_s,
                        start_s + (double)length_ns(steps, index) / (double)NS_PER_S);
}

struct timeline_members {
    struct number_cell busiest_time_ns;
    struct number_cell most_contended_time_ns;
};

static void point_at_spikes(const struct timeline *timeline, size_t busiest, size_t contended,
                            struct document *document)
{
    static const struct column member_columns[] = {
        DATA_COLUMN(timeline_members, busiest_time_ns, COLUMN_DURATION),
        DATA_COLUMN(timeline_members, most_contended_time_ns, COLUMN_DURATION),
    };
    const struct steps *steps = &timeline->steps;
    struct timeline_members *members = DOCUMENT_MEMBERS(document, timeline_members, member_columns);
    if (timeline->list[busiest].cost.weight) {
        members->busiest_time_ns = number_cell(steps_start_ns(steps, busiest));
        document_footnote(document, "The busiest row alone: kreport hotspots %s",
                          time_option(document, steps, busiest));
    }
    if (timeline->list[contended].lock_wait_ns) {
        members->most_contended_time_ns = number_cell(steps_start_ns(steps, contended));
        document_footnote(document, "The most contended row alone: kreport locks %s",
                          time_option(document, steps, contended));
    }
}

static void add_rows(const struct timeline *timeline, struct document *document)
{
    const struct profile *profile = timeline->query->profile;
    const struct steps *steps = &timeline->steps;
    const struct measure *measure = timeline->query->sampled;
    const bool is_time = measure->is_cpu_time;
    size_t busiest = 0, contended = 0;
    for (size_t i = 0; i < steps->count; i++) {
        if (timeline->list[i].cost.weight > timeline->list[busiest].cost.weight)
            busiest = i;
        if (timeline->list[i].lock_wait_ns > timeline->list[contended].lock_wait_ns)
            contended = i;
    }

    DOCUMENT_ROWS(document, columns);
    for (size_t i = 0; i < steps->count; i++) {
        const struct timeline_step *step = &timeline->list[i];
        if (!step->recorded_ns && !step->cost.samples) {
            TABLE_ADD(document->rows, timeline_row,
                      .time_ns = number_cell(steps_start_ns(steps, i)),
                      .duration_ns = number_cell(length_ns(steps, i)));
            continue;
        }
        TABLE_ADD(
            document->rows, timeline_row, .time_ns = number_cell(steps_start_ns(steps, i)),
            .duration_ns = number_cell(length_ns(steps, i)),
            .samples = number_cell(measure->is_counted ? step->cost.samples : NOT_MEASURED),
            .value = number_cell(step->cost.weight),
            .cpu_ns = number_cell(is_time ? step->cost.weight : NOT_MEASURED),
            .cpus_busy = real_cell(is_time ? load_of(timeline, i) : NAN),
            .load_pct = real_cell(100 * load_of(timeline, i) / load_of(timeline, busiest)),
            .lock_wait_ns = number_cell(timeline->has_locks ? step->lock_wait_ns : NOT_MEASURED),
            .lock_wait_pct =
                real_cell(100 * waiters_of(timeline, i) / waiters_of(timeline, contended)),
            .top_wait_function = step->waiting.function
                                     ? profile->functions.items[step->waiting.function].name
                                     : NULL,
            .top_function_pct =
                real_cell(100 * (double)step->running.weight / (double)step->cost.weight),
            .top_function =
                step->cost.samples ? profile->functions.items[step->running.function].name : NULL);
    }
    point_at_spikes(timeline, busiest, contended, document);
}

static void add_system_columns(const struct timeline *timeline, struct table *rows)
{
    AUTO_SYSTEM_LOAD struct system_load load;
    AUTO_ERROR struct error *error = system_load_init(&load, timeline->query, timeline->steps);
    for (const struct system_metric *metric = system_metrics; metric->key; metric++) {
        const uint32_t index = metric->index;
        const bool is_real = COLUMN_KIND(metric->type) == CELL_REAL;
        struct column column =
            KEYED_COLUMN(timeline_row, metrics[index].number, metric->key, NULL, COLUMN_COUNT);
        column.type = metric->type;
        table_add_columns(rows, &column, 1);
        for (size_t row = 0; row < rows->row_count && !error; row++) {
            const struct value mean = system_value(metric, system_mean(load.by_step[row], index));
            TABLE_AT(rows, timeline_row, row)->metrics[index] =
                is_real ? (union metric_cell){.real = real_cell(mean.real)}
                        : (union metric_cell){.number = number_cell(mean.number)};
        }
    }
}

static void add_value_column(const struct measure *measure, struct table *rows)
{
    struct column column =
        COLUMN(timeline_row, value, measure->is_amount ? measure->name : NULL, COLUMN_COUNT);
    column.type = measure->quantity->column;
    if (!measure->is_cpu_time)
        table_add_columns(rows, &column, 1);
}

static void add_heap_columns(const struct timeline *timeline, struct table *rows)
{
    static const struct column heap_columns[] = {
        DATA_COLUMN(timeline_row, heap_bytes, COLUMN_SIZE),
        DATA_COLUMN(timeline_row, alloc_bytes, COLUMN_SIZE),
    };
    AUTO_FREE struct heap_step *curve = heap_curve(timeline->query, &timeline->steps);
    TABLE_ADD_COLUMNS(rows, heap_columns);
    for (size_t i = 0; curve && i < rows->row_count; i++) {
        struct timeline_row *row = TABLE_AT(rows, timeline_row, i);
        if (!timeline->list[i].recorded_ns)
            continue;
        row->alloc_bytes = number_cell(heap_whole(curve[i].alloc_bytes));
        if (!isnan(curve[i].highest_bytes))
            row->heap_bytes = number_cell(heap_whole(curve[i].highest_bytes));
    }
}

/* A pause is spread over the steps that it spans. What it left stands until the next one. */
static void add_gc_columns(const struct timeline *timeline, struct table *rows)
{
    static const struct column gc_columns[] = {
        DATA_COLUMN(timeline_row, gc_pause_ns, COLUMN_DURATION),
        DATA_COLUMN(timeline_row, gc_after_bytes, COLUMN_SIZE),
    };
    const struct steps *steps = &timeline->steps;
    AUTO_GC_PAUSES struct gc_pauses pauses;
    AUTO_ERROR struct error *error = gc_pauses_init(&pauses, timeline->query);
    TABLE_ADD_COLUMNS(rows, gc_columns);
    AUTO_FREE uint64_t *paused_ns = NEW_ARRAY(uint64_t, steps->count);
    VECTOR_EACH (seen, &pauses.list) {
        const uint64_t start_ns = seen->pause.time_ns, end_ns = start_ns + seen->pause.pause_ns;
        size_t i = steps_index(steps, start_ns);
        if (i < steps->count && pauses.processes.count == 1 &&
            seen->pause.after_bytes != NOT_MEASURED)
            TABLE_AT(rows, timeline_row, i)->gc_after_bytes = number_cell(seen->pause.after_bytes);
        for (; i < steps->count && steps_start_ns(steps, i) < end_ns; i++)
            paused_ns[i] += steps_overlap_ns(steps, i, start_ns, end_ns);
    }
    for (size_t i = 0; !error && i < steps->count; i++) {
        struct timeline_row *row = TABLE_AT(rows, timeline_row, i);
        if (!timeline->list[i].recorded_ns)
            continue;
        row->gc_pause_ns = number_cell(paused_ns[i]);
        if (i && !cell_known(row->gc_after_bytes))
            row->gc_after_bytes = TABLE_AT(rows, timeline_row, i - 1)->gc_after_bytes;
    }
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct query *query = request->query;
    const uint64_t interval_ns = ((const struct timeline_options *)request->options)->interval_ns;
    CLEANUP(timeline_deinit)
    struct timeline timeline = {
        .query = query,
        .steps = interval_ns
                     ? steps_of_length(query, interval_ns)
                     : steps_at_most(query, request->format == FORMAT_TEXT ? DEFAULT_TEXT_STEPS
                                                                           : DEFAULT_DATA_STEPS),
    };
    TRY(query_need(query, LACKS_TIMES, "a timeline"));
    if (!query->profile->duration_ns || !query->event)
        return error_no_data("the recording has no timed samples. Record with krecord itself, and "
                             "without a simulation");
    if (!timeline.steps.count)
        return filter_explain_empty(query, "time");
    if (timeline.steps.count > MOST_STEPS)
        return error_usage("--interval %s would make over %d rows. Lengthen it, or narrow --time",
                           format_duration(interval_ns).text, MOST_STEPS);
    collect(&timeline);
    if (!timeline.running.weights.count && !timeline.waiting.weights.count && query->census.samples)
        return explain_no_samples(query);
    add_rows(&timeline, document);
    add_system_columns(&timeline, document->rows);
    table_add_columns(document->rows, &last_column, 1);
    add_value_column(query->sampled, document->rows);
    add_heap_columns(&timeline, document->rows);
    add_gc_columns(&timeline, document->rows);
    document->title =
        arena_format(&document->arena, "%s in steps of %s",
                     format_duration(timeline.steps.to_ns - timeline.steps.from_ns).text,
                     format_duration(timeline.steps.step_ns).text);
    return NULL;
}

/* Where there are more rows than cells, each cell shows the highest of several. */
static void print_curve(const struct table *rows, size_t offset, const char *title,
                        struct output *output)
{
    const struct column *column = table_column_at(rows, rows->row_type, offset);
    const bool is_real = COLUMN_KIND(column->type) == CELL_REAL;
    const size_t room = MAX(screen_width(output), 60) - TITLE_WIDTH - 18;
    const size_t per_cell = (rows->row_count + room - 1) / room;
    const size_t cells = (rows->row_count + per_cell - 1) / per_cell;
    AUTO_FREE double *heights = NEW_ARRAY(double, cells);
    struct value highest = {0};
    double top = 0;
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct value value = column_value(column, rows->rows[row]);
        const double height = !value.present ? 0 : is_real ? value.real : (double)value.number;
        heights[row / per_cell] = fmax(heights[row / per_cell], height);
        if (height > top) {
            top = height;
            highest = value;
        }
    }
    if (top < 0.01)
        return;
    AUTO_BUFFER struct buffer peak = {0};
    screen_append_value(&peak, column->type, highest);
    screen_field(output, STYLE_PLAIN, title, TITLE_WIDTH);
    screen_sparkline(output, heights, cells, column->type == COLUMN_PERCENT ? 100 : top);
    screen_print(output, STYLE_DIM, "  up to %s", buffer_string(&peak));
    screen_end_line(output);
}

/* Where the heap was recorded, it and the resident size stand before the functions. */
static const struct table *with_memory(struct arena *arena, const struct table *rows)
{
    static const struct column memory[] = {
        SCREEN_COLUMN(timeline_row, alloc_bytes, "Allocated", COLUMN_SIZE),
        SCREEN_COLUMN(timeline_row, heap_bytes, "Heap", COLUMN_SIZE),
        SCREEN_COLUMN(timeline_row, metrics[SYSTEM_TARGET_RSS_KIB].number, "Resident", COLUMN_SIZE),
    };
    if (!cell_known(TABLE_AT(rows, timeline_row, 0)->alloc_bytes))
        return rows;
    size_t before = 0;
    while (rows->columns[before].offset != CELL(top_function_pct))
        before++;
    struct table *shown = table_select(arena, rows, rows->columns, before);
    TABLE_ADD_COLUMNS(shown, memory);
    table_add_columns(shown, rows->columns + before, rows->column_count - before);
    return shown;
}

static void print(const struct document *document, struct output *output)
{
    const bool is_time = cell_known(TABLE_AT(document->rows, timeline_row, 0)->cpu_ns);
    for (size_t i = 0; i < ARRAY_COUNT(curves); i++)
        if (!is_time || curves[i].offset != CELL(samples))
            print_curve(document->rows, curves[i].offset, curves[i].title, output);
    screen_end_line(output);
    CLEANUP(arena_deinit) struct arena arena = {0};
    screen_table(output, with_memory(&arena, document->rows), 0);
}

const struct view timeline_view = {
    .name = "timeline",
    .summary = "load over time, to find the part to give to --time",
    .weights = SAMPLED_WEIGHTS,
    .options = options,
    .options_size = sizeof(struct timeline_options),
    .build = build,
    .print = print,
};
