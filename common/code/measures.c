#include "common/code/measures.h"

static void add_activity(struct measures *measures, const struct stack_costs *costs)
{
    const struct profile *profile = measures->profile;
    AUTO_FREE uint64_t *below = NEW_ARRAY(uint64_t, profile->stacks.count);
    for (size_t stack = profile->stacks.count; --stack;) {
        const struct cost self = costs->self[stack];
        const uint64_t samples = below[stack] + (self.samples ? self.samples : self.weight != 0);
        below[profile->stacks.items[stack].parent] += samples;
        measures->activity[profile->stacks.items[stack].frame] += samples;
    }
}

struct error *measures_collect(struct measures *measures, const struct profile *profile)
{
    *measures = (struct measures){profile, .activity = NEW_ARRAY(uint64_t, profile->frames.count)};
    AUTO_ERROR struct error *no_samples = stack_costs_collect(&measures->cpu, profile, WEIGHT_CPU);
    AUTO_ERROR struct error *no_waits = stack_costs_collect(&measures->wait, profile, WEIGHT_WAIT);
    AUTO_ERROR struct error *no_branches = branch_sites_load(&measures->branches, profile);
    measures->has_wait = !no_waits;
    if (!no_branches && measures->branches.sites.count)
        measures->branch_source = branch_source_name(measures->branches.source);
    if (no_samples && !measures->has_wait && !measures->branch_source)
        return TAKE(no_samples);

    add_activity(measures, &measures->cpu);
    if (measures->has_wait)
        add_activity(measures, &measures->wait);
    VECTOR_EACH (site, &measures->branches.sites)
        measures->activity[site->frame] += 1 + site->tally.mispredicted;
    return NULL;
}

void measures_deinit(struct measures *measures)
{
    stack_costs_deinit(&measures->cpu);
    stack_costs_deinit(&measures->wait);
    branch_sites_deinit(&measures->branches);
    free(measures->activity);
}
