/* Which measure and which event --weight and -e mean. */
#pragma once

#include "common/query/query.h"

/* Sets the query's `measures`, `measure`, `sampled` and `event`. */
MUST_CHECK struct error *query_choose_measure(struct query *query,
                                              const struct measure *const *other_measures);
