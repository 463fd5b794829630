#include "common/profile/sums.h"

#include "common/profile/state.h"

struct sample_sums *sums_create(const struct profile *profile)
{
    struct sample_sums *sums = NEW(struct sample_sums);
    stack_costs_init(&sums->costs, profile);
    sums->by_thread = NEW_ARRAY(struct cost, profile->threads.count);
    const size_t events = profile->events.count;
    for (size_t i = 1; i < events && !sums->counts_by_frame; i++) {
        if (profile->events.items[i].role != EVENT_CLOCK) {
            sums->counts_by_frame = NEW_ARRAY(struct event_sum, profile->frames.count * events);
            sums->counts_by_thread = NEW_ARRAY(struct event_sum, profile->threads.count * events);
        }
    }
    return sums;
}

void sums_destroy(struct sample_sums *sums)
{
    if (!sums)
        return;
    stack_costs_deinit(&sums->costs);
    free(sums->by_thread);
    free(sums->counts_by_frame);
    free(sums->counts_by_thread);
    free(sums);
}

static void add_count(struct event_sum *sum, const struct profile_sample *sample)
{
    sum->samples++;
    sum->periods += sample->period;
}

void sums_add_counts(struct sample_sums *sums, const struct profile *profile,
                     const struct profile_sample *sample)
{
    const size_t events = profile->events.count;
    const size_t frame = profile->stacks.items[sample->stack].frame;
    add_count(&sums->counts_by_frame[frame * events + sample->event], sample);
    add_count(&sums->counts_by_thread[sample->thread * events + sample->event], sample);
}

static void merge_counts(struct event_sum *sums, const struct event_sum *more, size_t count)
{
    for (size_t i = 0; sums && i < count; i++) {
        sums[i].samples += more[i].samples;
        sums[i].periods += more[i].periods;
    }
}

void sums_merge(struct sample_sums *sums, const struct sample_sums *more,
                const struct profile *profile)
{
    cost_add(&sums->costs.base, more->costs.base);
    cost_add(&sums->costs.shown, more->costs.shown);
    for (size_t i = 0; i < profile->stacks.count; i++)
        cost_add(&sums->costs.self[i], more->costs.self[i]);
    for (size_t i = 0; i < profile->threads.count; i++)
        cost_add(&sums->by_thread[i], more->by_thread[i]);
    const size_t events = profile->events.count;
    merge_counts(sums->counts_by_frame, more->counts_by_frame, profile->frames.count * events);
    merge_counts(sums->counts_by_thread, more->counts_by_thread, profile->threads.count * events);
}

const struct sample_sums *profile_sums(const struct profile *profile)
{
    if (!profile->state->sums)
        add_up_samples((struct profile *)profile, ADD_SUMS);
    return profile->state->sums;
}
