#include "common/profile/sums.h"

#include "common/profile/blocks.h"
#include "common/profile/passes.h"

void sums_deinit(sample_sums *sums)
{
    VECTOR_EACH (event, sums) {
        vector_deinit(&event->by_stack);
        vector_deinit(&event->stitched_by_stack);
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

void sums_make_room(sample_sums *sums, const struct profile *profile)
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

void summing_prepare(struct summing *summing, const struct profile *profile,
                     const struct sample_filter *filter)
{
    for (size_t i = 0; i < ARRAY_COUNT(summing->adders); i++) {
        struct sum_adder *adder = &summing->adders[i];
        adder->profile = profile;
        adder->filter = filter;
        vector_resize(&adder->tables, profile->events.count);
        if (adder->sums.count) /* else it may never get a block */
            sums_make_room(&adder->sums, profile);
    }
}

void summing_deinit(struct summing *summing)
{
    for (size_t i = 0; i < ARRAY_COUNT(summing->adders); i++) {
        struct sum_adder *adder = &summing->adders[i];
        VECTOR_EACH (tables, &adder->tables) {
            cost_table_deinit(&tables->all);
            cost_table_deinit(&tables->stitched);
        }
        vector_deinit(&adder->tables);
        sums_deinit(&adder->sums);
    }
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
static void add_weights(struct event_sums *sums, struct event_tables *tables,
                        const struct sample_block *block, const struct sample_filter *filter)
{
    const size_t count = block->count;
    cost_table_reserve(&tables->all, count, block->profile->stacks.count);
    struct cost_table table = tables->all; /* which can live in registers */
    struct cost *of_stack[SAMPLE_BLOCK];
    for (size_t i = 0; i < count; i++) {
        const uint32_t stack = block->samples[i].stack;
        of_stack[i] = stack_selection(filter, stack) == SELECTION_SHOWN
                          ? cost_table_sum(&table, stack)
                          : NULL;
        __builtin_prefetch(of_stack[i]);
    }
    tables->all = table;

    const double scale = block_scale(block, filter);
    struct cost *const of_thread = sums->by_thread.items;
    struct cost hidden = {0}, shown = {0};
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &block->samples[i];
        const struct cost cost = {1 + sample->more_samples, weigh_period(sample->period, scale)};
        if (!of_stack[i]) {
            cost_add(&hidden, cost);
            continue;
        }
        cost_add(&shown, cost);
        if (sample->stitched) {
            cost_table_reserve(&tables->stitched, 1, block->profile->stacks.count);
            cost_add(cost_table_sum(&tables->stitched, sample->stack), cost);
            cost_add(&sums->stitched, cost);
        }
        cost_add(&of_thread[sample->thread], cost);
        cost_add(of_stack[i], cost);
    }
    cost_add(&sums->shown, shown);
    cost_add(&sums->base, shown);
    cost_add(&sums->base, hidden);
}

void sum_block(void *context, struct sample_block *block)
{
    struct sum_adder *adder = context;
    if (!adder->sums.count)
        sums_make_room(&adder->sums, block->profile);
    struct event_sums *sums = &adder->sums.items[block->event->event];
    block_select(block, adder->filter);
    add_weights(sums, &adder->tables.items[block->event->event], block, adder->filter);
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
    cost_add(&sums->stitched, more->stitched);
    add_costs(&sums->by_thread, &more->by_thread);
    add_costs(&sums->periods_by_frame, &more->periods_by_frame);
    add_costs(&sums->periods_by_thread, &more->periods_by_thread);
}

void summing_drain(struct summing *summing, const struct profile *profile, sample_sums *sums)
{
    sums_make_room(sums, profile);
    for (size_t side = 0; side < ARRAY_COUNT(summing->adders); side++)
        for (size_t i = 0; i < summing->adders[side].sums.count; i++)
            merge_sums(&sums->items[i], &summing->adders[side].sums.items[i]);
    for (size_t i = 0; i < summing->adders->tables.count; i++) {
        struct event_tables *first = &summing->adders[0].tables.items[i];
        struct event_tables *second = &summing->adders[1].tables.items[i];
        cost_tables_drain((struct cost_table[]){first->all, second->all}, 2, profile->stacks.count,
                          &sums->items[i].by_stack);
        cost_tables_drain((struct cost_table[]){first->stitched, second->stitched}, 2,
                          profile->stacks.count, &sums->items[i].stitched_by_stack);
        *first = *second = (struct event_tables){0};
    }
    summing_deinit(summing);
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
    if (input->source->is_summed)
        input_each_sums(inputs->profile, input, add_stored_sums, &adders[side % BOTH_SIDES]);
    else if (input_window(adders->filter, input).to_ns)
        input_each_block(inputs->profile, input,
                         &(struct block_pass){ALL_EVENTS, sum_block, &adders[side % BOTH_SIDES],
                                              side == BOTH_SIDES ? &adders[1] : NULL});
}

void summing_add_inputs(struct summing *summing, const struct profile *profile, size_t first_input)
{
    share_inputs(profile, first_input, sum_input, &(struct summed_inputs){profile, summing});
}

void sums_add_samples(sample_sums *sums, const struct profile *profile,
                      const struct sample_filter *filter)
{
    struct summing summing = {0};
    summing_prepare(&summing, profile, filter);
    summing_add_inputs(&summing, profile, 0);
    summing_drain(&summing, profile, sums);
}
