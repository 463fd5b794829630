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

static void add_sample(void *context, const struct profile_sample *sample)
{
    const struct profile *profile = context;
    sums_add(profile->state->sums, profile, sample);
}

const struct sample_sums *profile_sums(const struct profile *profile)
{
    if (!profile->state->sums) {
        profile->state->sums = sums_create(profile);
        profile_each_sample(profile, ALL_EVENTS, add_sample, (void *)profile);
    }
    return profile->state->sums;
}
