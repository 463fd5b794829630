/* The heap's measures. Their `samples` are numbers of blocks. */
#pragma once

#include "common/heap/leaks.h"

/* By enum heap_weight. */
extern const struct measure heap_measure_table[HEAP_WEIGHT_COUNT];

/* What is allocated; or of a dump, which is of one moment, what is live. */
enum heap_weight heap_default_weight(const struct profile *profile);
/* False for any other measure. */
bool heap_weight_of(const struct measure *measure, enum heap_weight *weight);

/*
 * Fills `usage` of the leaks, and the rest only for HEAP_LEAK. An ERROR_NO_DATA if the recording
 * does not measure that. Initialises them even then.
 */
MUST_CHECK struct error *heap_weigh(struct leaks *leaks, const struct query *query,
                                    enum heap_weight weight);
