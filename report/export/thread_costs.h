/* Costs summed by stack and thread together, for exports that label their samples. */
#pragma once

#include "common/base/id_map.h"
#include "common/profile/costs.h"

struct thread_cost {
    uint32_t stack;
    uint32_t thread;
    struct cost cost;
};

struct thread_costs {
    VECTOR(struct thread_cost) entries; /* of what is shown */
    struct cost sum;
    struct id_map index;
};

/* Initialises them even when it fails, with ERROR_NO_DATA. */
MUST_CHECK struct error *thread_costs_collect(struct thread_costs *costs,
                                              const struct profile *profile, enum weight weight);
void thread_costs_deinit(struct thread_costs *costs);
