/* Waits as costs by stack, for trees, graphs and annotated source. */
#pragma once

#include "common/locks/wait_pass.h"
#include "common/profile/costs.h"

/*
 * WEIGHT_WAIT is all time off the CPU. WEIGHT_LOCK is the time from request to acquisition of every
 * lock that is not idle, spinning included. Initialises the costs even if it fails.
 */
MUST_CHECK struct error *wait_costs_collect(struct stack_costs *costs,
                                            const struct profile *profile, enum weight weight);

/* What they add to either weight. */
uint64_t wait_cost_ns(const struct seen_waits *waits, enum weight weight);

/* The ERROR_NO_DATA for a recording whose mode could not see locks at all; else NULL. */
MUST_CHECK struct error *explain_blind_capture(const struct lock_catalog *catalog);
