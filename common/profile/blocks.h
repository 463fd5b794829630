/* An input's samples, a block at a time, so that the work on each is done in tight loops. */
#pragma once

#include "common/profile/selection.h"
#include "common/profile/state.h"

#define SAMPLE_BLOCK 256

struct sample_block {
    const struct profile *profile;
    const struct input *input;
    const struct input_event *event;
    size_t count;
    struct sample samples[SAMPLE_BLOCK]; /* with the profile's stacks and threads */
};

/* It may change the block. */
typedef void block_visitor(void *context, struct sample_block *block);

struct block_pass {
    uint32_t event; /* or ALL_EVENTS */
    block_visitor *visit;
    void *context;
    void *second_context; /* if given, a second thread takes part of a large input with it */
};

/* Returns how many batches were malformed. */
uint64_t input_each_block(const struct profile *profile, const struct input *input,
                          const struct block_pass *pass);

/* Drops the samples that are SELECTION_OUT. */
void block_select(struct sample_block *block, const struct sample_filter *filter);

/* What a unit of the block's periods weighs. */
static inline double block_scale(const struct sample_block *block,
                                 const struct sample_filter *filter)
{
    return block->event->event == filter->counted_event ? 1 : block->event->weight_per_period;
}

static inline uint64_t weigh_period(uint64_t period, double scale)
{
    if (scale == 1)
        return period;
    const double weight = (double)period * scale + 0.5;
    return weight < 0x1p63 ? (uint64_t)weight : INT64_MAX;
}

bool has_second_cpu(void);

/*
 * Visits each input from this one on. Many small ones are shared between two threads, whose sides
 * are 0 and 1. Otherwise the side is BOTH_SIDES, and the visitor's own pass may use two.
 */
#define BOTH_SIDES 2
typedef void input_visitor(void *context, size_t index, size_t side);
void share_inputs(const struct profile *profile, size_t first_input, input_visitor *visit,
                  void *context);
