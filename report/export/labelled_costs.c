#include "report/export/labelled_costs.h"

void labelled_costs_deinit(struct labelled_costs *costs)
{
    vector_deinit(&costs->entries);
    id_map_deinit(&costs->index);
}

static struct labelled_cost *entry_of(struct labelled_costs *costs, uint32_t stack, uint32_t thread)
{
    const uint32_t number =
        id_map_intern(&costs->index, key_pair(stack, thread), (uint32_t)costs->entries.count + 1);
    if (number > costs->entries.count)
        vector_push(&costs->entries, (struct labelled_cost){stack, thread});
    return &costs->entries.items[number - 1];
}

static void add_cost(void *context, uint32_t stack, uint32_t thread, struct cost cost)
{
    struct labelled_costs *costs = context;
    cost_add(&entry_of(costs, stack, thread)->cost, cost);
    cost_add(&costs->sum, cost);
}

static void add_partner_cost(void *costs, uint32_t stack, uint32_t thread, struct cost cost)
{
    cost_add(&entry_of(costs, stack, thread)->partner_cost, cost);
}

void labelled_costs_add_partner(struct labelled_costs *costs, const struct query *query,
                                const struct measure *partner)
{
    partner->each(partner, query, add_partner_cost, costs);
}

struct error *labelled_costs_collect(struct labelled_costs *costs, const struct query *query)
{
    *costs = (struct labelled_costs){0};
    query->measure->each(query->measure, query, add_cost, costs);
    /* Where there is nothing, the plain sums know why. */
    AUTO_COSTS struct stack_costs plain = {0};
    return costs->entries.count ? NULL : stack_costs_collect(&plain, query, query->measure);
}
