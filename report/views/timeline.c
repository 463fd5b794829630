/* Load over time, to find the part worth giving to --time. */
#include "common/base/id_map.h"
#include "common/cli/units.h"
#include "common/locks/wait_pass.h"
#include "common/profile/passes.h"
#include "common/system/load.h"
#include "report/views/views.h"

#define DEFAULT_TEXT_STEPS 50
#define DEFAULT_DATA_STEPS 200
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

static const struct column columns[] = {
    {"time_ns", "From", COLUMN_DURATION},
    {"duration_ns", NULL, COLUMN_DURATION},
    {"samples", NULL, COLUMN_COUNT},
    {"cpu_ns", NULL, COLUMN_DURATION},
    {"cpus_busy", "CPUs", COLUMN_REAL},
    {NULL, "", COLUMN_BAR},
    {"lock_wait_ns", "Lock wait", COLUMN_DURATION},
    {"top_function_pct", "Share", COLUMN_PERCENT},
    {"top_function", "Top function", COLUMN_FUNCTION},
};

/* The sparklines, each of which is left out if it is flat at zero. */
static const struct {
    const char *key, *title;
} curves[] = {
    {"cpus_busy", "Target's CPUs"},
    {"samples", "Samples"},
    {"lock_wait_ns", "Lock wait"},
    {"target_waiting_threads", "Waiting for a CPU"},
    {"throttled_cpus", "Held by quota"},
    {"target_rss_bytes", "Resident memory"},
    {"target_minor_faults_per_s", "Faults/s"},
    {"machine_busy_pct", "Machine busy"},
    {"steal_pct", "Steal"},
    {"disk_read_bytes_per_s", "Disk read/s"},
    {"disk_written_bytes_per_s", "Disk written/s"},
    {"net_received_bytes_per_s", "Network in/s"},
    {"net_sent_bytes_per_s", "Network out/s"},
};

struct step {
    struct cost cost;
    uint64_t lock_wait_ns;
    uint32_t top_function;
    uint64_t top_weight;
};

struct timeline {
    const struct profile *profile;
    struct steps steps;
    struct step *list;
    struct id_map weight_slots; /* by step and function */
    u64_vector weights;
    bool has_locks;
};

static void timeline_deinit(struct timeline *timeline)
{
    free(timeline->list);
    id_map_deinit(&timeline->weight_slots);
    vector_deinit(&timeline->weights);
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct timeline *timeline = context;
    const struct profile *profile = timeline->profile;
    if (sample->hidden)
        return;
    const size_t index = steps_index(&timeline->steps, sample->time_ns);
    struct step *step = &timeline->list[index];
    cost_add(&step->cost, (struct cost){1, sample->weight});

    const uint32_t function =
        frame_innermost(profile, stack_frame(profile, sample->stack))->function;
    const uint32_t slot =
        id_map_intern(&timeline->weight_slots, key_pair((uint32_t)index, function),
                      (uint32_t)timeline->weights.count + 1);
    if (slot > timeline->weights.count)
        vector_push(&timeline->weights, 0);
    const uint64_t weight = timeline->weights.items[slot - 1] += sample->weight;
    if (weight > step->top_weight) {
        step->top_weight = weight;
        step->top_function = function;
    }
}

/* A long wait is spread over the steps that it spans, and a tally over its interval. */
static void add_waits(void *context, const struct seen_waits *waits)
{
    struct timeline *timeline = context;
    const struct steps *steps = &timeline->steps;
    if (waits->key.reason != WAIT_LOCK || waits->selection != SELECTION_SHOWN)
        return;
    const uint64_t span_ns = MAX(waits->span_ns, 1);
    const uint64_t end_ns = waits->start_ns + span_ns;
    for (size_t i = steps_index(steps, waits->start_ns);
         i < steps->count && steps_start_ns(steps, i) < end_ns; i++)
        timeline->list[i].lock_wait_ns +=
            share_of(waits->times.wait_ns,
                     (double)steps_overlap_ns(steps, i, waits->start_ns, end_ns) / (double)span_ns);
}

static void collect(struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    timeline->list = NEW_ARRAY(struct step, timeline->steps.count);
    profile_each_sample(profile, profile->event, add_sample, timeline);
    AUTO_LOCK_CATALOG struct lock_catalog catalog;
    AUTO_ERROR struct error *error = lock_catalog_init(&catalog, profile);
    timeline->has_locks = !error && (catalog.measures & MEASURES_LOCKS);
    if (timeline->has_locks)
        wait_pass(&catalog, &(struct wait_visitor){.waits = add_waits}, timeline);
}

static uint64_t length_ns(const struct steps *steps, size_t index)
{
    return steps_overlap_ns(steps, index, 0, UINT64_MAX);
}

static double load_of(const struct timeline *timeline, size_t index)
{
    return (double)timeline->list[index].cost.weight / (double)length_ns(&timeline->steps, index);
}

static void add_rows(const struct timeline *timeline, struct document *document)
{
    const struct profile *profile = timeline->profile;
    const struct steps *steps = &timeline->steps;
    const bool is_time = profile->events.items[profile->event].is_time;
    size_t busiest = 0;
    for (size_t i = 0; i < steps->count; i++)
        if (timeline->list[i].cost.weight > timeline->list[busiest].cost.weight)
            busiest = i;

    DOCUMENT_ROWS(document, columns);
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &timeline->list[i];
        TABLE_ROW(document->rows, value_number(steps_start_ns(steps, i)),
                  value_number(length_ns(steps, i)), value_number(step->cost.samples),
                  value_number(is_time ? step->cost.weight : NOT_MEASURED),
                  value_real(is_time ? load_of(timeline, i) : NAN),
                  value_real(100 * load_of(timeline, i) / load_of(timeline, busiest)),
                  value_number(timeline->has_locks ? step->lock_wait_ns : NOT_MEASURED),
                  value_real(100 * (double)step->top_weight / (double)step->cost.weight),
                  value_text(step->cost.samples ? profile->functions.items[step->top_function].name
                                                : NULL));
    }
    const double start_s = (double)steps_start_ns(steps, busiest) / (double)NS_PER_S;
    document_footnote(document, "The busiest row alone: kreport hotspots --time %.9gs..%.9gs",
                      start_s, start_s + (double)steps->step_ns / (double)NS_PER_S);
}

static void add_system_columns(const struct timeline *timeline, struct table *rows)
{
    AUTO_SYSTEM_LOAD struct system_load load;
    AUTO_ERROR struct error *error = system_load_init(&load, timeline->profile, timeline->steps);
    const size_t first = rows->column_count;
    for (const struct system_metric *metric = system_metrics; metric->key; metric++)
        table_add_column(rows, (struct column){metric->key, NULL, metric->type});
    for (size_t row = 0; row < rows->row_count && !error; row++)
        for (size_t i = 0; system_metrics[i].key; i++)
            rows->rows[row][first + i] = system_value(
                &system_metrics[i], system_mean(load.by_step[row], system_metrics[i].index));
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct profile *profile = request->profile;
    const uint64_t interval_ns = ((const struct timeline_options *)request->options)->interval_ns;
    CLEANUP(timeline_deinit)
    struct timeline timeline = {
        .profile = profile,
        .steps = interval_ns
                     ? steps_of_length(profile, interval_ns)
                     : steps_at_most(profile, request->format == FORMAT_TEXT ? DEFAULT_TEXT_STEPS
                                                                             : DEFAULT_DATA_STEPS),
    };
    if (!profile->duration_ns || !profile->event)
        return error_no_data("the recording has no timed samples. Record with krecord itself, and "
                             "without a simulation");
    if (!timeline.steps.count)
        return filter_explain_empty(profile, "time");
    if (timeline.steps.count > MOST_STEPS)
        return error_usage("--interval %s would make over %d rows. Lengthen it, or narrow --time",
                           format_duration(interval_ns).text, MOST_STEPS);
    collect(&timeline);
    if (!timeline.weights.count && profile->census.samples)
        return explain_no_samples(profile);
    add_rows(&timeline, document);
    add_system_columns(&timeline, document->rows);
    document->title =
        arena_format(&document->arena, "%s in steps of %s",
                     format_duration(timeline.steps.to_ns - timeline.steps.from_ns).text,
                     format_duration(timeline.steps.step_ns).text);
    return NULL;
}

/* Where there are more rows than cells, each cell shows the highest of several. */
static void print_curve(const struct table *rows, const char *key, const char *title,
                        struct output *output)
{
    const struct column *column = table_column(rows, key);
    const bool is_real = column->type == COLUMN_REAL || column->type == COLUMN_PERCENT;
    const size_t room = MAX(screen_width(output), 60) - TITLE_WIDTH - 18;
    const size_t per_cell = (rows->row_count + room - 1) / room;
    const size_t cells = (rows->row_count + per_cell - 1) / per_cell;
    AUTO_FREE double *heights = NEW_ARRAY(double, cells);
    struct value highest = VALUE_NULL;
    double top = 0;
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct value value = rows->rows[row][column - rows->columns];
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

static void print(const struct document *document, struct output *output)
{
    const bool is_time = table_get(document->rows, 0, "cpu_ns").present;
    for (size_t i = 0; i < ARRAY_COUNT(curves); i++)
        if (!is_time || strcmp(curves[i].key, "samples") != 0)
            print_curve(document->rows, curves[i].key, curves[i].title, output);
    screen_end_line(output);
    screen_table(output, document->rows, 0);
}

const struct view timeline_view = {
    .name = "timeline",
    .summary = "load over time, to find the part to give to --time",
    .options = options,
    .options_size = sizeof(struct timeline_options),
    .build = build,
    .print = print,
};
