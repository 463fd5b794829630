/* The `load` functions of the heap's aspects. */
#pragma once

#include "report/diff/side.h"

/* By the query's measure if that is the heap's, and otherwise by heap_default_weight(). */
struct error *load_heap(const struct query *query, const struct query *other, struct side *side);
struct error *load_heap_peak(const struct query *query, const struct query *other,
                             struct side *side);
struct error *load_heap_live(const struct query *query, const struct query *other,
                             struct side *side);
