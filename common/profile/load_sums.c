/* Takes an input's costs from the sums that it stores (stored_sums.h), in place of its samples. */
#include "common/profile/blocks.h"
#include "common/profile/passes.h"

#include <assert.h>

#define LEAST_SUM_BYTES 3

static double stored_scale(const struct sums_record *record)
{
    double scale = 0;
    memcpy(&scale, &record->weight_per_period, sizeof(scale));
    return scale;
}

uint64_t input_each_sums(const struct profile *profile, const struct input *input,
                         sums_visitor *visit, void *context)
{
    AUTO_MAPPED_INPUT struct mapped_input mapped;
    mapped_input_init(&mapped, profile, input);
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_INPUT_PASS struct input_pass pass;
    input_pass_init(&pass, input, RECORD_BIT(RECORD_SUMS), NULL);
    uint64_t malformed = 0;
    for (struct record record; input_pass_next(&pass, &record); arena_reset(&arena)) {
        const struct sums_record *sums = schema_decode(&sums_schema, record.payload, &arena);
        const struct input_event *event = sums ? input_find_event(input, sums->event) : NULL;
        if (event && stored_scale(sums) >= 0)
            visit(context, &mapped.input, event, sums);
        else
            malformed++;
    }
    return malformed;
}

/* Returns what they come to. */
static struct cost add_by_stack(struct cost_table *table, const struct profile *profile,
                                const struct input *input, struct bytes packed, double scale)
{
    struct cost all = {0};
    if (!packed.size)
        return all;
    const size_t stack_count = profile->stacks.count;
    cost_table_reserve(table, MIN(packed.size / LEAST_SUM_BYTES, stack_count), stack_count);
    const struct stack_ids ids = *input->stack_ids;
    struct cost_table local = *table; /* both can live in registers */
    for (struct sum_reader reader = {cursor_over(packed)}; sum_reader_next(&reader);) {
        const struct cost cost = {reader.sum.samples, weigh_period(reader.sum.amount, scale)};
        cost_add(cost_table_sum(&local, stack_ids_get(&ids, MAX(reader.sum.id, STACK_TRUNCATED))),
                 cost);
        cost_add(&all, cost);
    }
    *table = local;
    return all;
}

/* Here the frames of the roots have numbers too, which are the profile's. */
static void add_by_frame(cost_vector *periods, const struct input *input, struct bytes packed)
{
    for (struct sum_reader reader = {cursor_over(packed)}; sum_reader_next(&reader);) {
        const uint32_t id = reader.sum.id;
        const uint32_t frame =
            id < FUNCTION_FIRST_REAL
                ? id
                : id_table_get(&input->source->frames, id - FUNCTION_FIRST_REAL + 1, 0);
        cost_add(&periods->items[frame], (struct cost){reader.sum.samples, reader.sum.amount});
    }
}

void add_stored_sums(void *context, const struct input *input, const struct input_event *event,
                     const struct sums_record *record)
{
    struct sum_adder *adder = context;
    const struct profile *profile = adder->profile;
    const struct sample_filter *filter = adder->filter;
    assert(!filter->stacks && !filter->threads && !filter->cpus.count && !filter->windows &&
           !filter->counted_event);
    if (is_outdated(filter, profile, input, event->event))
        return;
    if (!adder->sums.count)
        sums_make_room(&adder->sums, profile);
    struct event_sums *sums = &adder->sums.items[event->event];
    struct event_tables *tables = &adder->tables.items[event->event];
    /* It is 1, unless what a cycle weighs has been corrected since the file was written. */
    const double stored = stored_scale(record);
    const double scale = stored > 0 ? event->weight_per_period / stored : 1;
    const struct cost all =
        add_by_stack(&tables->all, profile, input, record->weights_by_stack, scale);
    cost_add(&sums->base, all);
    cost_add(&sums->shown, all);
    cost_add(&sums->stitched,
             add_by_stack(&tables->stitched, profile, input, record->stitched_by_stack, scale));
    if (sums->periods_by_frame.count)
        add_by_frame(&sums->periods_by_frame, input, record->periods_by_frame);
}
