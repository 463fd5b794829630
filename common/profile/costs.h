/* Costs summed by stack, and from there by function, line or any other key. */
#pragma once

#include "common/profile/profile.h"

struct cost {
    uint64_t samples; /* for waits: how many */
    uint64_t weight;  /* shares are taken from this */
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
    sum->samples += cost.samples;
    sum->weight += cost.weight;
}

enum weight {
    WEIGHT_CPU,
    WEIGHT_WAIT,
    WEIGHT_LOCK
};

struct stack_costs {
    enum weight weight;
    bool is_time;      /* weights are nanoseconds */
    bool borrowed;     /* `self` is the profile's, and must not be changed */
    struct cost *self; /* by stack; of what is shown */
    struct cost shown; /* their sum */
    struct cost base;  /* that and what --focus and --ignore hide: 100% */
};

/* All zero. */
void stack_costs_init(struct stack_costs *costs, const struct profile *profile);
void stack_costs_deinit(struct stack_costs *costs);
#define AUTO_COSTS CLEANUP(stack_costs_deinit)
/* Adds to one stack, as far as --module, --focus and --ignore allow. */
void stack_costs_add(struct stack_costs *costs, const struct profile *profile, uint32_t stack,
                     struct cost cost);

/* The same, for a cost that the filters have already passed. */
static inline void stack_costs_add_selected(struct stack_costs *costs, uint32_t stack,
                                            struct cost cost, bool hidden)
{
    cost_add(&costs->base, cost);
    if (!hidden) {
        cost_add(&costs->shown, cost);
        cost_add(&costs->self[stack], cost);
    }
}

/* Initialises them from the samples of one event. There may be none. */
void stack_costs_of_event(struct stack_costs *costs, const struct profile *profile, uint32_t event);
/* The same for the shown event or for waits; an ERROR_NO_DATA that says why if there are none. */
MUST_CHECK struct error *stack_costs_collect(struct stack_costs *costs,
                                             const struct profile *profile, enum weight weight);

/* That error, for a view that found no samples by itself. */
NEW_ERROR struct error *explain_no_samples(const struct profile *profile);

/* What turns sampled periods into counts, allowing for multiplexing; NAN if nothing honestly can.
 */
double event_count_scale(const struct profile *profile, const struct event *event);

/* From 0 to 100; NAN without a base. */
double cost_pct(const struct stack_costs *costs, struct cost cost);
/* NOT_MEASURED unless the weights are times. */
uint64_t cost_ns(const struct stack_costs *costs, struct cost cost);

struct tally {
    struct cost self;  /* where the key is that of the sampled address's innermost location */
    struct cost total; /* where it is anywhere on the stack, once however often it recurs */
};

/* One tally a key, for the caller to free. keys[location] is below key_count. */
struct tally *tally_by_key(const struct profile *profile, const struct stack_costs *costs,
                           const uint32_t *keys, size_t key_count);
struct tally *tally_by_function(const struct profile *profile, const struct stack_costs *costs);
