#include "common/profile/costs.h"

#include "common/cli/units.h"
#include "common/locks/wait_costs.h"
#include "common/profile/filter.h"
#include "common/profile/sums.h"

#include <math.h>

/* An event's samples must account for this much of its count to stand for it. */
#define LEAST_SAMPLED_SHARE 0.25

void stack_costs_init(struct stack_costs *costs, const struct profile *profile)
{
    *costs = (struct stack_costs){.self = NEW_ARRAY(struct cost, profile->stacks.count)};
}

void stack_costs_deinit(struct stack_costs *costs)
{
    if (!costs->borrowed)
        free(costs->self);
    costs->self = NULL;
}

void stack_costs_add(struct stack_costs *costs, const struct profile *profile, uint32_t stack,
                     struct cost cost)
{
    stack = stack == STACK_EMPTY ? STACK_TRUNCATED : stack;
    const enum selection selection = filter_stack(profile, stack);
    if (selection != SELECTION_OUT)
        stack_costs_add_selected(costs, stack, cost, selection == SELECTION_HIDDEN);
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    stack_costs_add_selected(context, sample->stack, (struct cost){1, sample->weight},
                             sample->hidden);
}

void stack_costs_of_event(struct stack_costs *costs, const struct profile *profile, uint32_t event)
{
    if (event == profile->event) {
        *costs = profile_sums(profile)->costs;
        costs->borrowed = true;
    } else {
        stack_costs_init(costs, profile);
        profile_each_sample(profile, event, add_sample, costs);
    }
    costs->is_time = profile->events.items[event].is_time;
}

struct error *explain_no_samples(const struct profile *profile)
{
    if (profile->census.samples)
        return filter_explain_empty(profile, "samples");
    if (profile_note(profile, "simulated"))
        return error_no_data("the command ran on a simulator, so nothing was sampled or timed. "
                             "'kreport branches' shows what was simulated");
    if (!profile->event)
        return error_no_data("the recording was made without sampling, so it has no profile");
    return error_no_data("the recording has no samples of %s: in its %s the target hardly ran. "
                         "Record for longer or with a higher -F; for a program that mostly waits, "
                         "use --locks",
                         profile->events.items[profile->event].name,
                         format_duration(profile->duration_ns).text);
}

struct error *stack_costs_collect(struct stack_costs *costs, const struct profile *profile,
                                  enum weight weight)
{
    if (weight != WEIGHT_CPU)
        return wait_costs_collect(costs, profile, weight);
    stack_costs_of_event(costs, profile, profile->event);
    return costs->shown.samples ? NULL : explain_no_samples(profile);
}

double event_count_scale(const struct profile *profile, const struct event *event)
{
    if (event->leaf_only && (profile->options->focus || profile->options->ignore))
        return NAN; /* without stacks, there is no telling which of its samples they would keep */
    /* A virtual PMU that misses interrupts hands all that it missed to one innocent sample. */
    if (event->samples > 100 && event->largest_period > event->sampled_total / 10)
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

uint64_t cost_ns(const struct stack_costs *costs, struct cost cost)
{
    return costs->is_time ? cost.weight : NOT_MEASURED;
}

#define SEVERAL_KEYS UINT32_MAX

/* The stacks that have a cost at or under them, as a tree that can be walked downwards. */
struct branch {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t key; /* or SEVERAL_KEYS. A walk that looked each one up would wait for memory */
};

struct walk {
    const struct profile *profile;
    const struct stack_costs *costs;
    const uint32_t *keys;
    const struct branch *branches;
    struct tally *tallies;
    uint32_t *times_on_path; /* by key */
    struct cost passed;      /* the self cost of all the stacks entered so far */
};

/* The keys of the stack's last frame, innermost first. */
static inline const uint32_t *keys_of(const struct walk *walk, uint32_t stack, uint32_t *count)
{
    *count = 1;
    if (walk->branches[stack].key != SEVERAL_KEYS)
        return &walk->branches[stack].key;
    const struct frame *frame = stack_frame(walk->profile, stack);
    *count = frame->location_count;
    return walk->keys + frame->first_location;
}

/*
 * A key's total is the cost passed while it was on the path: what had been passed when it left,
 * less what had been when it came. Unsigned sums make the order of the two irrelevant.
 */
static void enter(struct walk *walk, uint32_t stack)
{
    uint32_t count = 0;
    const uint32_t *keys = keys_of(walk, stack, &count);
    for (uint32_t level = 0; level < count; level++)
        if (walk->times_on_path[keys[level]]++ == 0)
            cost_add(&walk->tallies[keys[level]].total,
                     (struct cost){-walk->passed.samples, -walk->passed.weight});
    cost_add(&walk->tallies[keys[0]].self, walk->costs->self[stack]);
    cost_add(&walk->passed, walk->costs->self[stack]);
}

static void leave(struct walk *walk, uint32_t stack)
{
    uint32_t count = 0;
    const uint32_t *keys = keys_of(walk, stack, &count);
    for (uint32_t level = 0; level < count; level++)
        if (--walk->times_on_path[keys[level]] == 0)
            cost_add(&walk->tallies[keys[level]].total, walk->passed);
}

static struct branch *link_branches(const struct profile *profile, const struct stack_costs *costs,
                                    const uint32_t *keys)
{
    AUTO_FREE uint32_t *key_of_frame = NEW_ARRAY(uint32_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        key_of_frame[i] = frame->location_count == 1 ? keys[frame->first_location] : SEVERAL_KEYS;
    }
    const struct stack *stacks = profile->stacks.items;
    struct branch *branches = NEW_ARRAY(struct branch, profile->stacks.count);
    for (uint32_t i = (uint32_t)profile->stacks.count - 1; i > STACK_EMPTY; i--) {
        branches[i].key = key_of_frame[stacks[i].frame];
        if (branches[i].first_child | costs->self[i].samples | costs->self[i].weight) {
            branches[i].next_sibling = branches[stacks[i].parent].first_child;
            branches[stacks[i].parent].first_child = i;
        }
    }
    return branches;
}

struct tally *tally_by_key(const struct profile *profile, const struct stack_costs *costs,
                           const uint32_t *keys, size_t key_count)
{
    AUTO_FREE struct branch *branches = link_branches(profile, costs, keys);
    AUTO_FREE uint32_t *times_on_path = NEW_ARRAY(uint32_t, key_count);
    struct walk walk = {profile,      costs, keys, branches, NEW_ARRAY(struct tally, key_count),
                        times_on_path};
    for (uint32_t at = branches[STACK_EMPTY].first_child; at != STACK_EMPTY;) {
        enter(&walk, at);
        uint32_t next = branches[at].first_child;
        for (; !next && at != STACK_EMPTY; at = profile->stacks.items[at].parent) {
            leave(&walk, at);
            next = branches[at].next_sibling;
        }
        at = next;
    }
    return walk.tallies;
}

struct tally *tally_by_function(const struct profile *profile, const struct stack_costs *costs)
{
    AUTO_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = profile->locations.items[i].function;
    return tally_by_key(profile, costs, keys, profile->functions.count);
}
