#include "report/export/thread_costs.h"

#include "common/profile/passes.h"

void thread_costs_deinit(struct thread_costs *costs)
{
    vector_deinit(&costs->entries);
    id_map_deinit(&costs->index);
}

static void add_cost(void *context, uint32_t stack, uint32_t thread, struct cost cost)
{
    struct thread_costs *costs = context;
    const uint32_t number =
        id_map_intern(&costs->index, key_pair(stack, thread), (uint32_t)costs->entries.count + 1);
    if (number > costs->entries.count)
        vector_push(&costs->entries, (struct thread_cost){stack, thread});
    cost_add(&costs->entries.items[number - 1].cost, cost);
    cost_add(&costs->sum, cost);
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    if (!sample->hidden)
        add_cost(context, sample->stack, sample->thread, (struct cost){1, sample->weight});
}

struct error *thread_costs_collect(struct thread_costs *costs, const struct profile *profile,
                                   enum weight weight)
{
    *costs = (struct thread_costs){0};
    (void)weight;
    profile_each_sample(profile, profile->event, add_sample, costs);
    return costs->entries.count ? NULL : explain_no_samples(profile);
}
