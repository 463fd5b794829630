/* How many samples there were, and how much they weigh. */
#pragma once

#include "common/base/vector.h"

struct cost {
    uint64_t samples; /* for waits: how many */
    uint64_t weight;  /* in the measure's unit; shares are taken from this */
};

typedef VECTOR(struct cost) cost_vector;

static inline void cost_add(struct cost *sum, struct cost cost)
{
    sum->samples += cost.samples;
    sum->weight += cost.weight;
}

struct stack_cost {
    uint32_t stack;
    struct cost cost;
};

/* Only the stacks that have a cost, by rising id. Most are just the callers of others. */
typedef VECTOR(struct stack_cost) cost_list;
