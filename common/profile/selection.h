/* What a pass does with each stored sample. It is inline, as there are millions. */
#pragma once

#include "common/profile/costs.h"
#include "common/profile/filter.h"
#include "common/profile/passes.h"
#include "common/profile/state.h"

#define SAMPLE_BLOCK 256

/*
 * Reads up to a block of the batch's samples, with the profile's ids for their stacks. Their flags,
 * and their `costs` if that is not NULL, are fetched here, where the cache misses overlap. Returns
 * how many it read.
 */
size_t input_read_samples(const struct profile *profile, const struct input *input,
                          struct sample_reader *batch, const struct cost *costs,
                          struct sample samples[static SAMPLE_BLOCK]);

static inline enum selection selection_of_flags(uint8_t stack_flags)
{
    if (stack_flags & STACK_IS_OUTSIDE_MODULES)
        return SELECTION_OUT;
    return (stack_flags & (STACK_IS_FOCUSED | STACK_IS_IGNORED)) == STACK_IS_FOCUSED
               ? SELECTION_SHOWN
               : SELECTION_HIDDEN;
}

static inline uint64_t weigh_period(const struct input_event *event, uint64_t period)
{
    if (event->weight_per_period == 1)
        return period;
    const double weight = (double)period * event->weight_per_period + 0.5;
    return weight < 0x1p63 ? (uint64_t)weight : INT64_MAX;
}

/* Completes a sample of such a block. False if the filters leave it out. */
static inline bool input_select_sample(const struct profile *profile, const struct input *input,
                                       const struct input_event *event, const struct sample *stored,
                                       struct profile_sample *sample)
{
    const uint32_t thread = id_table_get(&input->source->threads, stored->thread, 0);
    const enum selection selection =
        selection_of_flags(profile->state->stack_flags.items[stored->stack]);
    if (profile->state->narrows &&
        (selection == SELECTION_OUT || !profile->threads.items[thread].selected ||
         !filter_time(profile, stored->time_ns) || !filter_cpu(profile, stored->cpu)))
        return false;
    sample->stack = stored->stack;
    sample->time_ns = stored->time_ns;
    sample->period = stored->period;
    sample->weight = weigh_period(event, stored->period);
    sample->input = input->index;
    sample->event = event->event;
    sample->thread = thread;
    sample->cpu = input->imported ? CPU_UNKNOWN : stored->cpu;
    sample->stitched = stored->stitched;
    sample->hidden = selection == SELECTION_HIDDEN;
    return true;
}
