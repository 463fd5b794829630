#include "common/code/charges.h"

#include "common/locks/wait_costs.h"
#include "common/query/stack_walk.h"

/* A frame gains what was passed between entering and leaving each of its stacks. */
static void add_activity(struct charges *charges, const struct stack_costs *costs)
{
    const struct stack *stacks = charges->profile->stacks.items;
    uint64_t passed = 0;
    AUTO_STACK_WALK struct stack_walk walk;
    for (stack_walk_init(&walk, charges->profile, &costs->stacks); stack_walk_next(&walk);) {
        charges->activity[stacks[walk.stack].frame] += walk.entering ? -passed : passed;
        if (walk.entering && walk.own) /* bounded, so that recursion cannot make it overflow */
            passed += MIN(MAX(walk.own->cost.samples, 1), UINT32_MAX);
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

    add_activity(charges, &charges->sampled);
    add_activity(charges, &other);
    if (charges->has_wait)
        add_activity(charges, &charges->wait);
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
