#include "common/profile/sums.h"

#include "common/profile/blocks.h"
#include "common/profile/passes.h"

void sums_deinit(sample_sums *sums)
{
    VECTOR_EACH (event, sums) {
        vector_deinit(&event->by_stack);
        vector_deinit(&event->by_thread);
        vector_deinit(&event->periods_by_frame);
        vector_deinit(&event->periods_by_thread);
    }
    vector_deinit(sums);
}

const sample_sums *profile_sums(const struct profile *profile)
{
    return &profile->state->sums;
}

/* The profile may have grown since they were last added to. */
static void make_room(sample_sums *sums, const struct profile *profile)
{
    vector_resize(sums, profile->events.count);
    for (size_t i = 0; i < sums->count; i++) {
        struct event_sums *event = &sums->items[i];
        const bool has_periods = i && profile->events.items[i].role != EVENT_CLOCK;
        vector_resize(&event->by_thread, profile->threads.count);
        vector_resize(&event->periods_by_frame, has_periods ? profile->frames.count : 0);
        vector_resize(&event->periods_by_thread, has_periods ? profile->threads.count : 0);
    }
}

void summing_begin(struct summing *summing, sample_sums *sums, const struct profile *profile,
                   const struct sample_filter *filter)
{
    make_room(sums, profile);
    const size_t events = profile->events.count;
    *summing = (struct summing){{
        {filter, sums, NEW_ARRAY(struct cost_table, events)},
        {filter, &summing->second_sums, NEW_ARRAY(struct cost_table, events)},
    }};
}

static void add_periods(struct event_sums *sums, const struct sample_block *block,
                        const struct sample_filter *filter)
{
    const struct stack *stacks = block->profile->stacks.items;
    for (const struct sample *sample = block->samples; sample < block->samples + block->count;
         sample++) {
        if (stack_selection(filter, sample->stack) != SELECTION_SHOWN)
            continue;
        const struct cost cost = {1 + sample->more_samples, sample->period};
        cost_add(&sums->periods_by_frame.items[stacks[sample->stack].frame], cost);
        cost_add(&sums->periods_by_thread.items[sample->thread], cost);
    }
}

/* All of a block's sums are found before any is added to, so that their cache misses overlap. */
static void add_weights(struct event_sums *sums, struct cost_table *shared_table,
                        const struct sample_block *block, const struct sample_filter *filter)
{
    const size_t count = block->count;
    cost_table_reserve(shared_table, count, block->profile->stacks.count);
    struct cost_table table = *shared_table; /* which can live in registers */
    struct cost *of_stack[SAMPLE_BLOCK];
    for (size_t i = 0; i < count; i++) {
        const uint32_t stack = block->samples[i].stack;
        of_stack[i] = stack_selection(filter, stack) == SELECTION_SHOWN
                          ? cost_table_sum(&table, stack)
                          : NULL;
        __builtin_prefetch(of_stack[i]);
    }
    *shared_table = table;

    const double scale = block_scale(block, filter);
    struct cost *const of_thread = sums->by_thread.items;
    struct cost hidden = {0}, shown = {0};
    uint64_t stitched_weight = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &block->samples[i];
        const struct cost cost = {1 + sample->more_samples, weigh_period(sample->period, scale)};
        if (!of_stack[i]) {
            cost_add(&hidden, cost);
            continue;
        }
        cost_add(&shown, cost);
        stitched_weight += sample->stitched * cost.weight;
        cost_add(&of_thread[sample->thread], cost);
        cost_add(of_stack[i], cost);
    }
    sums->stitched_weight += stitched_weight;
    cost_add(&sums->shown, shown);
    cost_add(&sums->base, shown);
    cost_add(&sums->base, hidden);
}

void sum_block(void *context, struct sample_block *block)
{
    const struct sum_adder *adder = context;
    if (!adder->sums->count)
        make_room(adder->sums, block->profile);
    struct event_sums *sums = &adder->sums->items[block->event->event];
    block_select(block, adder->filter);
    add_weights(sums, &adder->tables[block->event->event], block, adder->filter);
    if (sums->periods_by_frame.count)
        add_periods(sums, block, adder->filter);
}

static void add_costs(cost_vector *sums, const cost_vector *more)
{
    for (size_t i = 0; i < more->count; i++)
        cost_add(&sums->items[i], more->items[i]);
}

static void merge_sums(struct event_sums *sums, const struct event_sums *more)
{
    cost_add(&sums->base, more->base);
    cost_add(&sums->shown, more->shown);
    sums->stitched_weight += more->stitched_weight;
    add_costs(&sums->by_thread, &more->by_thread);
    add_costs(&sums->periods_by_frame, &more->periods_by_frame);
    add_costs(&sums->periods_by_thread, &more->periods_by_thread);
}

void summing_end(struct summing *summing, const struct profile *profile)
{
    const struct sum_adder *first = &summing->adders[0], *second = &summing->adders[1];
    for (size_t i = 0; i < second->sums->count; i++)
        merge_sums(&first->sums->items[i], &second->sums->items[i]);
    sums_deinit(second->sums);
    for (size_t i = 0; i < first->sums->count; i++) {
        struct cost_table tables[] = {first->tables[i], second->tables[i]};
        cost_tables_drain(tables, ARRAY_COUNT(tables), profile->stacks.count,
                          &first->sums->items[i].by_stack);
    }
    free(first->tables);
    free(second->tables);
}

struct summed_inputs {
    const struct profile *profile;
    struct summing *summing;
};

static void sum_input(void *context, size_t index, size_t side)
{
    const struct summed_inputs *inputs = context;
    const struct input *input = &inputs->profile->inputs.items[index];
    struct sum_adder *adders = inputs->summing->adders;
    if (input_window(adders->filter, input).to_ns)
        input_each_block(inputs->profile, input,
                         &(struct block_pass){ALL_EVENTS, sum_block, &adders[side % BOTH_SIDES],
                                              side == BOTH_SIDES ? &adders[1] : NULL});
}

void sums_add_inputs(sample_sums *sums, const struct profile *profile, size_t first_input,
                     const struct sample_filter *filter)
{
    struct summing summing;
    summing_begin(&summing, sums, profile, filter);
    share_inputs(profile, first_input, sum_input, &(struct summed_inputs){profile, &summing});
    summing_end(&summing, profile);
}
