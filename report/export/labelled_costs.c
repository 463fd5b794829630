#include "report/export/labelled_costs.h"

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

struct error *labelled_costs_collect(struct labelled_costs *costs, const struct query *query)
{
    *costs = (struct labelled_costs){0};
    query->measure->each(query->measure, query, add_cost, costs);
    /* Where there is nothing, the plain sums know why. */
    AUTO_COSTS struct stack_costs plain = {0};
    return costs->entries.count ? NULL : stack_costs_collect(&plain, query, query->measure);
}
