#include "report/export/labelled_costs.h"

#include "common/locks/wait_costs.h"
#include "common/locks/wait_pass.h"
#include "common/profile/passes.h"

void labelled_costs_deinit(struct labelled_costs *costs)
{
    vector_deinit(&costs->entries);
    id_map_deinit(&costs->index);
}

static void add_cost(void *context, uint32_t stack, uint32_t thread, struct cost cost)
{
    struct labelled_costs *costs = context;
    const uint32_t number =
        id_map_intern(&costs->index, key_pair(stack, thread), (uint32_t)costs->entries.count + 1);
    if (number > costs->entries.count)
        vector_push(&costs->entries, (struct labelled_cost){stack, thread});
    cost_add(&costs->entries.items[number - 1].cost, cost);
    cost_add(&costs->sum, cost);
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    if (!sample->hidden)
        add_cost(context, sample->stack, sample->thread, (struct cost){1, sample->weight});
}

static void add_waits(void *context, const struct seen_waits *waits)
{
    struct labelled_costs *costs = context;
    const uint64_t cost_ns = wait_cost_ns(waits, costs->weight);
    if (cost_ns && waits->selection == SELECTION_SHOWN)
        add_cost(costs, waits->key.stack ? waits->key.stack : STACK_TRUNCATED, waits->key.thread,
                 (struct cost){waits->count, cost_ns});
}

struct error *labelled_costs_collect(struct labelled_costs *costs, const struct profile *profile,
                                     enum weight weight)
{
    *costs = (struct labelled_costs){.weight = weight};
    if (weight == WEIGHT_CPU) {
        profile_each_sample(profile, profile->event, add_sample, costs);
    } else {
        AUTO_LOCK_CATALOG struct lock_catalog catalog;
        TRY(lock_catalog_init(&catalog, profile));
        wait_pass(&catalog, &(struct wait_visitor){.waits = add_waits}, costs);
    }
    /* Where there is nothing, the plain sums know why. */
    AUTO_COSTS struct stack_costs plain = {0};
    return costs->entries.count ? NULL : stack_costs_collect(&plain, profile, weight);
}
