#include "common/locks/site_costs.h"

#include "common/base/interner.h"

void site_costs_deinit(struct site_costs *costs)
{
    vector_deinit(&costs->sites);
    id_map_deinit(&costs->by_stack);
}

static void merge(struct site_cost *sum, const struct site_cost *cost)
{
    sum->count += cost->count;
    sum->time_ns += cost->time_ns;
    sum->longest_ns = MAX(sum->longest_ns, cost->longest_ns);
}

void site_costs_add(struct site_costs *costs, struct site_cost cost)
{
    const uint32_t number = id_map_intern(&costs->by_stack, key_pair(cost.group, cost.stack),
                                          (uint32_t)costs->sites.count + 1);
    if (number > costs->sites.count)
        vector_push(&costs->sites, cost);
    else
        merge(&costs->sites.items[number - 1], &cost);
}

int site_cost_compare(const void *left, const void *right)
{
    const struct site_cost *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(b->time_ns, a->time_ns);
    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return COMPARE(key_pair(a->group, a->stack), key_pair(b->group, b->stack));
}

static int compare_within_groups(const void *left, const void *right)
{
    const struct site_cost *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : site_cost_compare(a, b);
}

void site_costs_finish(struct site_costs *costs, struct site_finder *finder)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    vector_sort(&costs->sites, site_cost_compare);
    size_t kept = 0;
    for (size_t i = 0; i < costs->sites.count; i++) {
        struct site_cost cost = costs->sites.items[i];
        cost.location = site_of_stack(finder, cost.stack);
        const struct site site = site_at(finder->profile, cost.location);
        const uint32_t key[] = {cost.group, site.function, site.file, site.line};
        const uint32_t number = interner_add(&keys, key, sizeof(key));
        if (number > kept)
            costs->sites.items[kept++] = cost;
        else
            merge(&costs->sites.items[number - 1], &cost);
    }
    costs->sites.count = kept;
    vector_sort(&costs->sites, compare_within_groups);
    id_map_clear(&costs->by_stack);
}
