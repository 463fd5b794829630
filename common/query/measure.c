#include "common/query/measure.h"

#include "common/base/text.h"
#include "common/query/costs.h"
#include "common/query/filter.h"

const struct quantity time_quantity = {true, "Time", COLUMN_DURATION, format_duration};
const struct quantity size_quantity = {false, "Size", COLUMN_SIZE, format_size};
const struct quantity count_quantity = {false, "Count", COLUMN_MAGNITUDE, format_magnitude};

static const struct {
    const char *unit;
    const struct quantity *quantity;
} units[] = {
    {UNIT_NAME_NANOSECONDS, &time_quantity},
    {UNIT_NAME_BYTES, &size_quantity},
    {UNIT_NAME_COUNT, &count_quantity},
};

/* NULL for a unit that is not ours. */
static const struct quantity *quantity_of(const char *unit)
{
    for (size_t i = 0; i < ARRAY_COUNT(units); i++)
        if (string_equal(units[i].unit, unit))
            return units[i].quantity;
    return NULL;
}

struct short_text measure_format(const struct measure *measure, uint64_t amount)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-/";
    struct short_text result = measure->quantity->format(amount);
    const size_t used = strlen(result.text), size = strspn(measure->unit, plain);
    if (!quantity_of(measure->unit) && !measure->unit[size] &&
        used + 1 + size < sizeof(result.text)) {
        result.text[used] = ' ';
        memcpy(result.text + used + 1, measure->unit, size + 1);
    }
    return result;
}

static struct error *sum_samples(struct stack_costs *costs, const struct query *query)
{
    const struct event_sums *sums = &query->sums->items[costs->measure->event];
    *costs = (struct stack_costs){costs->measure, sums->by_stack, true, sums->shown, sums->base};
    return costs->shown.samples ? NULL : explain_no_samples(query);
}

struct visit {
    cost_visitor *visit;
    void *context;
};

static void visit_sample(void *context, const struct profile_sample *sample)
{
    const struct visit *visit = context;
    if (!sample->hidden)
        visit->visit(visit->context, sample->stack, sample->thread, sample->cost);
}

static void each_sample(const struct measure *measure, const struct query *query,
                        cost_visitor *visit, void *context)
{
    query_each_sample(query, measure->event, visit_sample, &(struct visit){visit, context});
}

struct piece_visit {
    piece_visitor *visit;
    void *context;
};

static void visit_piece(void *context, const struct profile_sample *sample)
{
    const struct piece_visit *visit = context;
    visit->visit(visit->context,
                 &(struct cost_piece){sample->stack, sample->thread, sample->cost, sample->time_ns,
                                      .hidden = sample->hidden, .stitched = sample->stitched});
}

static void each_piece(const struct measure *measure, const struct query *query,
                       piece_visitor *visit, void *context)
{
    query_each_sample(query, measure->event, visit_piece, &(struct piece_visit){visit, context});
}

#define SAMPLED                                                                           \
    .items = "samples", .pprof_items = "samples", .is_counted = true, .sum = sum_samples, \
    .each = each_sample, .each_piece = each_piece

static const struct measure cpu_measure = {
    .name = "cpu",
    .unit = UNIT_NAME_NANOSECONDS,
    .quantity = &time_quantity,
    .is_cpu_time = true,
    .title = "CPU time",
    .phrase = "of CPU time",
    .sum_phrase = "of CPU time",
    .flame_title = "Where the CPU time went",
    .pprof_type = "cpu",
    SAMPLED,
};

const struct measure no_samples_measure = {
    .name = "cpu",
    .unit = UNIT_NAME_COUNT,
    .quantity = &count_quantity,
    .title = "CPU time",
    .phrase = "",
    .sum_phrase = "",
    .flame_title = "",
    .pprof_type = "",
    SAMPLED,
};

/* Of the event's periods, as they are. */
static struct measure own_measure(const struct event *event, struct arena *arena)
{
    const char *unit = *event->unit ? event->unit : UNIT_NAME_COUNT;
    const char *phrase = arena_format(arena, "of %s", event->name);
    return (struct measure){
        .name = event->name,
        .unit = unit,
        .quantity = quantity_of(unit) ?: &count_quantity,
        .is_amount = *event->unit && (event->sampled_total != event->census.samples ||
                                      event->flags || !string_equal(unit, UNIT_NAME_COUNT)),
        .title = event->name,
        .phrase = phrase,
        .sum_phrase = phrase,
        .flame_title = *event->unit ? arena_format(arena, "Stacks by %s", event->name)
                                    : "Where the events happened",
        .pprof_type = event->name,
        SAMPLED,
    };
}

static void add_measure(measure_vector *measures, struct measure measure, const char *name,
                        const struct profile *profile, uint32_t event)
{
    measure.name = name;
    measure.event = event;
    measure.is_counted = !(profile->events.items[event].flags & EVENT_IS_UNCOUNTED);
    if (profile->events.items[event].flags & EVENT_IS_LEVEL)
        measure.each_piece = NULL;
    vector_push(measures, measure);
}

void measures_of_events(measure_vector *measures, const struct profile *profile,
                        struct arena *arena)
{
    bool has_cpu = false;
    for (uint32_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        const bool is_first_cpu = event->is_cpu_time && !has_cpu;
        has_cpu |= is_first_cpu;
        if (is_first_cpu)
            add_measure(measures, cpu_measure, cpu_measure.name, profile, i);
        if (!is_first_cpu || !string_equal(event->name, cpu_measure.name))
            add_measure(measures,
                        event->role == EVENT_CLOCK ? cpu_measure : own_measure(event, arena),
                        event->name, profile, i);
    }
}
