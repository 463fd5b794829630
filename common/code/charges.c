#include "common/code/charges.h"

#include "common/locks/wait_costs.h"

/* Bounded, so that recursion cannot make a frame's activity overflow. */
static inline void add_bounded(uint32_t *sum, uint64_t more)
{
    *sum = (uint32_t)MIN(*sum + MIN(more, UINT32_MAX), UINT32_MAX);
}

static void add_samples(uint32_t *by_stack, const struct stack_costs *costs)
{
    VECTOR_EACH (entry, &costs->stacks)
        add_bounded(&by_stack[entry->stack], MAX(entry->cost.samples, 1));
}

/* A frame gains the samples at and under each of its stacks. Those under it have higher ids. */
static void add_activity(struct charges *charges, const struct stack_costs *other)
{
    const stack_vector stacks = charges->profile->stacks;
    AUTO_FREE uint32_t *by_stack = NEW_ARRAY(uint32_t, stacks.count);
    add_samples(by_stack, &charges->sampled);
    add_samples(by_stack, other);
    if (charges->has_wait)
        add_samples(by_stack, &charges->wait);
    for (size_t i = stacks.count - 1; i > STACK_EMPTY; i--) {
        charges->activity[stacks.items[i].frame] += by_stack[i];
        add_bounded(&by_stack[stacks.items[i].parent], by_stack[i]);
    }
}

struct error *charges_collect(struct charges *charges, const struct query *query)
{
    const struct profile *profile = query->profile;
    const struct measure *measure =
        query->measure->quantity->is_time ? query->sampled : query->measure;
    *charges =
        (struct charges){query, profile, .activity = NEW_ARRAY(uint64_t, profile->frames.count)};
    AUTO_ERROR struct error *no_samples = stack_costs_collect(&charges->sampled, query, measure);
    if (no_samples && measure != query->sampled)
        return TAKE(no_samples);
    AUTO_ERROR struct error *no_waits = stack_costs_collect(&charges->wait, query, &wait_measure);
    AUTO_ERROR struct error *no_branches = branch_sites_load(&charges->branches, query);
    charges->has_wait = !no_waits;
    if (!no_branches && charges->branches.sites.count)
        charges->branch_source = branch_source_name(charges->branches.source);
    /* Another time, like that in I/O, is charged to no line. But its functions can be asked for. */
    AUTO_COSTS struct stack_costs other = {0};
    if (query->measure != measure)
        error_destroy(stack_costs_collect(&other, query, query->measure));
    if (no_samples && !charges->has_wait && !charges->branch_source && !other.stacks.count)
        return TAKE(no_samples);

    add_activity(charges, &other);
    VECTOR_EACH (site, &charges->branches.sites)
        charges->activity[site->frame] += 1 + site->tally.mispredicted;
    return NULL;
}

void charges_deinit(struct charges *charges)
{
    stack_costs_deinit(&charges->sampled);
    stack_costs_deinit(&charges->wait);
    branch_sites_deinit(&charges->branches);
    data_notes_deinit(&charges->data);
    free(charges->activity);
}
