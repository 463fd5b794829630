/* Costs summed by stack and thread together, for exports that label their samples. */
#pragma once

#include "common/base/id_map.h"
#include "common/query/costs.h"

struct labelled_cost {
    uint32_t stack;
    uint32_t thread;
    struct cost cost;
    struct cost partner_cost; /* see labelled_costs_add_partner() */
};

struct labelled_costs {
    VECTOR(struct labelled_cost) entries; /* of what is shown */
    struct cost sum;
    struct id_map index;
};

/* Initialises them even when it fails, with ERROR_NO_DATA. */
MUST_CHECK struct error *labelled_costs_collect(struct labelled_costs *costs,
                                                const struct query *query);
/* Sums a second measure beside the first. Entries may then have only that. */
void labelled_costs_add_partner(struct labelled_costs *costs, const struct query *query,
                                const struct measure *partner);
void labelled_costs_deinit(struct labelled_costs *costs);
