/* A measure's costs summed by stack, and from there by function, line or any other key. */
#pragma once

#include "common/query/query.h"

struct stack_costs {
    const struct measure *measure;
    cost_list stacks;  /* of what is shown */
    bool borrowed;     /* the list is the query's */
    struct cost shown; /* its sum */
    struct cost base;  /* that and what --focus and --ignore hide: 100% */
};

/* An ERROR_NO_DATA that says why if there are none. Initialises the costs even then. */
MUST_CHECK struct error *stack_costs_collect(struct stack_costs *costs, const struct query *query,
                                             const struct measure *measure);
void stack_costs_deinit(struct stack_costs *costs);
#define AUTO_COSTS CLEANUP(stack_costs_deinit)

/* That error, for a view that found no samples by itself. */
NEW_ERROR struct error *explain_no_samples(const struct query *query);

/* What turns sampled periods into counts, allowing for multiplexing; NAN if nothing honestly can.
 */
double event_count_scale(const struct query *query, const struct event *event);

/* From 0 to 100; NAN without a base. */
double cost_pct(const struct stack_costs *costs, struct cost cost);

/* NOT_MEASURED unless the weights are times. */
static inline uint64_t cost_ns(const struct stack_costs *costs, struct cost cost)
{
    return costs->measure->quantity->is_time ? cost.weight : NOT_MEASURED;
}

/* NOT_MEASURED if the input has sums, but does not say how many samples made them. */
static inline uint64_t cost_samples(const struct stack_costs *costs, struct cost cost)
{
    return costs->measure->is_counted ? cost.samples : NOT_MEASURED;
}

struct tally {
    struct cost self;  /* where the key is that of the sampled address's innermost location */
    struct cost total; /* where it is anywhere on the stack, once however often it recurs */
};

/* One tally a key, for the caller to free. keys[location] is below key_count. */
struct tally *tally_by_key(const struct profile *profile, const struct stack_costs *costs,
                           const uint32_t *keys, size_t key_count);
struct tally *tally_by_function(const struct profile *profile, const struct stack_costs *costs);
