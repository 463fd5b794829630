#include "common/query/costs.h"

#include "common/query/filter.h"
#include "common/query/stack_walk.h"

#include <math.h>

/* An event's samples must account for this much of its count to stand for it. */
#define LEAST_SAMPLED_SHARE 0.25

struct error *stack_costs_collect(struct stack_costs *costs, const struct query *query,
                                  const struct measure *measure)
{
    *costs = (struct stack_costs){measure};
    return measure->sum(costs, query);
}

void stack_costs_deinit(struct stack_costs *costs)
{
    if (!costs->borrowed)
        vector_deinit(&costs->stacks);
}

struct error *explain_no_samples(const struct query *query)
{
    const struct profile *profile = query->profile;
    const char *event = profile->events.items[query->event].name;
    if (query->census.samples)
        return filter_explain_empty(query, "samples");
    if (profile_note(profile, "simulated"))
        return error_no_data("the command ran on a simulator, so nothing was sampled or timed. "
                             "'kreport branches' shows what was simulated");
    if (!query->event)
        return error_no_data("the recording was made without sampling, so it has no profile");
    if (input_is_converted(profile->inputs.items))
        return error_no_data("%s has no samples of %s. 'kreport info' lists what it has",
                             profile_name(profile), event);
    return error_no_data("the recording has no samples of %s: in its %s the target hardly ran. "
                         "Record for longer or with a higher -F; for a program that mostly waits, "
                         "use --locks",
                         event, format_duration(profile->duration_ns).text);
}

double event_count_scale(const struct query *query, const struct event *event)
{
    if (event->leaf_only && (query->options->focus || query->options->ignore))
        return NAN; /* without stacks, there is no telling which of its samples they would keep */
    /* A virtual PMU that misses interrupts hands all that it missed to one innocent sample. */
    if (!*event->unit && event->census.samples > 100 &&
        event->largest_period > event->sampled_total / 10)
        return NAN;
    if (event->total == NOT_MEASURED || !event->total)
        return 1;
    const double sampled_share = (double)event->sampled_total / (double)event->total;
    return sampled_share >= LEAST_SAMPLED_SHARE ? 1 / sampled_share : NAN;
}

double cost_pct(const struct stack_costs *costs, struct cost cost)
{
    return costs->base.weight ? 100 * (double)cost.weight / (double)costs->base.weight : NAN;
}

#define SEVERAL_KEYS UINT32_MAX

struct tallying {
    const struct profile *profile;
    const uint32_t *keys;
    const uint32_t *key_of_frame; /* or SEVERAL_KEYS. It saves waiting for memory twice more */
    struct tally *tallies;
    uint32_t *times_on_path; /* by key */
    struct cost passed;      /* the self cost of all the stacks entered so far */
};

/* The keys of the stack's last frame, innermost first. */
static inline const uint32_t *keys_of(const struct tallying *tallying, uint32_t stack,
                                      uint32_t *count)
{
    const uint32_t index = tallying->profile->stacks.items[stack].frame;
    *count = 1;
    if (tallying->key_of_frame[index] != SEVERAL_KEYS)
        return &tallying->key_of_frame[index];
    const struct frame *frame = &tallying->profile->frames.items[index];
    *count = frame->location_count;
    return tallying->keys + frame->first_location;
}

/*
 * A key's total is the cost passed while it was on the path: what had been passed when it left,
 * less what had been when it came. Unsigned sums make the order of the two irrelevant.
 */
static void enter(struct tallying *tallying, uint32_t stack, const struct stack_cost *own)
{
    uint32_t count = 0;
    const uint32_t *keys = keys_of(tallying, stack, &count);
    for (uint32_t level = 0; level < count; level++)
        if (tallying->times_on_path[keys[level]]++ == 0)
            cost_add(&tallying->tallies[keys[level]].total,
                     (struct cost){-tallying->passed.samples, -tallying->passed.weight});
    if (own) {
        cost_add(&tallying->tallies[keys[0]].self, own->cost);
        cost_add(&tallying->passed, own->cost);
    }
}

static void leave(struct tallying *tallying, uint32_t stack)
{
    uint32_t count = 0;
    const uint32_t *keys = keys_of(tallying, stack, &count);
    for (uint32_t level = 0; level < count; level++)
        if (--tallying->times_on_path[keys[level]] == 0)
            cost_add(&tallying->tallies[keys[level]].total, tallying->passed);
}

struct tally *tally_by_key(const struct profile *profile, const struct stack_costs *costs,
                           const uint32_t *keys, size_t key_count)
{
    AUTO_FREE uint32_t *key_of_frame = NEW_ARRAY(uint32_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        key_of_frame[i] = frame->location_count == 1 ? keys[frame->first_location] : SEVERAL_KEYS;
    }
    AUTO_FREE uint32_t *times_on_path = NEW_ARRAY(uint32_t, key_count);
    struct tallying tallying = {profile, keys, key_of_frame, NEW_ARRAY(struct tally, key_count),
                                times_on_path};
    AUTO_STACK_WALK struct stack_walk walk;
    for (stack_walk_init(&walk, profile, &costs->stacks); stack_walk_next(&walk);) {
        if (walk.entering)
            enter(&tallying, walk.stack, walk.own);
        else
            leave(&tallying, walk.stack);
    }
    return tallying.tallies;
}

struct tally *tally_by_function(const struct profile *profile, const struct stack_costs *costs)
{
    AUTO_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = profile->locations.items[i].function;
    return tally_by_key(profile, costs, keys, profile->functions.count);
}
