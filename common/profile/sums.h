/*
 * Samples summed in the ways that most views want, so that a report with many parts does not read
 * them again for each. A profile keeps those of all its samples, and a query with filters its own.
 */
#pragma once

#include "common/profile/cost_table.h"
#include "common/profile/selection.h"

struct event_sums {
    struct cost base;  /* of all that is selected: 100% */
    struct cost shown; /* without what is SELECTION_HIDDEN, as is all that follows */
    struct cost stitched;
    cost_list by_stack;
    cost_list stitched_by_stack;
    cost_vector by_thread;
    /* These weigh periods, not the time that those stand for. Empty for a clock. */
    cost_vector periods_by_frame, periods_by_thread;
};

/* By event. A zeroed one is empty. */
typedef VECTOR(struct event_sums) sample_sums;

void sums_deinit(sample_sums *sums);
/* For the events, threads and frames that the profile has by now. */
void sums_make_room(sample_sums *sums, const struct profile *profile);
/* Those of all the profile's samples. */
const sample_sums *profile_sums(const struct profile *profile);
/* Adds the samples that the filter leaves. It makes a pass. */
void sums_add_samples(sample_sums *sums, const struct profile *profile,
                      const struct sample_filter *filter);

/* The same in steps, for a pass that does more than sum. Each of its two threads has an adder. */
struct sample_block;
struct event_tables {
    struct cost_table all, stitched;
};

struct sum_adder {
    const struct profile *profile;
    const struct sample_filter *filter;
    sample_sums sums;                   /* all but those by stack */
    VECTOR(struct event_tables) tables; /* by event */
};

/* A zeroed one is empty. */
struct summing {
    struct sum_adder adders[2];
};

/* Before the first block, and whenever the profile has grown. */
void summing_prepare(struct summing *summing, const struct profile *profile,
                     const struct sample_filter *filter);
/* A block_visitor for a struct sum_adder. */
void sum_block(void *adder, struct sample_block *block);
/* Makes a pass over the inputs from this one on. */
void summing_add_inputs(struct summing *summing, const struct profile *profile, size_t first_input);
/* Adds it all to the sums, and leaves it empty. */
void summing_drain(struct summing *summing, const struct profile *profile, sample_sums *sums);
void summing_deinit(struct summing *summing);
