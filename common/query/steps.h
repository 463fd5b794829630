/* The time that --time leaves of a profile, cut into steps. All but the last are equal; that may be
 * shorter, or up to a tenth longer. */
#pragma once

#include "common/query/query.h"

/* How many a timeline has at most, unless it is for a terminal. */
#define DEFAULT_DATA_STEPS 200

struct steps {
    uint64_t from_ns, to_ns;
    uint64_t step_ns;
    size_t count;
};

struct steps steps_of_length(const struct query *query, uint64_t step_ns);
/* Of a round length: 1, 2 or 5 times a power of ten. */
struct steps steps_at_most(const struct query *query, size_t count);

/* A time outside them falls into the first or the last. */
size_t steps_index(const struct steps *steps, uint64_t time_ns);
uint64_t steps_start_ns(const struct steps *steps, size_t index);
/* How much of [from_ns, to_ns) lies in the step. */
uint64_t steps_overlap_ns(const struct steps *steps, size_t index, uint64_t from_ns,
                          uint64_t to_ns);
