/*
 * The selected samples, summed once in the ways that most views want, so that a report with many
 * parts does not read them again for each.
 */
#pragma once

#include "common/profile/costs.h"
#include "common/profile/passes.h"

struct event_sum {
    uint64_t samples;
    uint64_t periods;
};

struct sample_sums {
    /* Of the shown event. */
    struct stack_costs costs;
    struct cost *by_thread;
    /* Of every event, at [index * events + event]. NULL if only clocks were sampled. */
    struct event_sum *counts_by_frame;
    struct event_sum *counts_by_thread;
};

/* They belong to the profile. This may make a pass. */
const struct sample_sums *profile_sums(const struct profile *profile);

/* For add_up.c. */
struct sample_sums *sums_create(const struct profile *profile);
void sums_destroy(struct sample_sums *sums);
void sums_merge(struct sample_sums *sums, const struct sample_sums *more,
                const struct profile *profile);
void sums_add_counts(struct sample_sums *sums, const struct profile *profile,
                     const struct profile_sample *sample);

static inline void sums_add(struct sample_sums *sums, const struct profile *profile,
                            const struct profile_sample *sample)
{
    if (sample->event == profile->event) {
        const struct cost cost = {1, sample->weight};
        stack_costs_add_selected(&sums->costs, sample->stack, cost, sample->hidden);
        if (!sample->hidden)
            cost_add(&sums->by_thread[sample->thread], cost);
    }
    if (sums->counts_by_frame && !sample->hidden)
        sums_add_counts(sums, profile, sample);
}
