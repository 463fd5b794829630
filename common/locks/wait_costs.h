/* Waits as measures, for trees, graphs and annotated source. */
#pragma once

#include "common/locks/wait_pass.h"
#include "common/query/costs.h"

/* All time off the CPU. */
extern const struct measure wait_measure;
/* The time from request to acquisition of every wait that `contends`, spinning included. */
extern const struct measure lock_measure;

/* The ERROR_NO_DATA for a recording whose mode could not see locks at all; else NULL. */
MUST_CHECK struct error *explain_blind_capture(const struct lock_catalog *catalog);
