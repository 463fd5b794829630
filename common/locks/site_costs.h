/* Time summed by stack within groups, such as locks or reasons, and from there by call site. */
#pragma once

#include "common/base/id_map.h"
#include "common/locks/sites.h"

struct site_cost {
    uint32_t group;
    uint32_t location;
    uint32_t stack; /* the costliest that leads here */
    uint64_t count;
    uint64_t time_ns;
    uint64_t longest_ns;
};

/* A zeroed one is empty. */
struct site_costs {
    VECTOR(struct site_cost) sites;
    struct id_map by_stack;
};

void site_costs_deinit(struct site_costs *costs);
/* Its location is ignored. */
void site_costs_add(struct site_costs *costs, struct site_cost cost);
/* Merges the stacks of each site, and sorts by group and then from the costliest. No more adding.
 */
void site_costs_finish(struct site_costs *costs, struct site_finder *finder);

/* For qsort: from the costliest, whatever the group. */
int site_cost_compare(const void *left, const void *right);
