/* The heap step by step, for a timeline. */
#pragma once

#include "common/heap/usage.h"
#include "common/query/steps.h"

/* Each is NAN if it was not measured. */
struct heap_step {
    double highest_bytes; /* that were live */
    double alloc_bytes;
};

/* One for each step, for the caller to free; NULL unless the profile has one heap over time. */
struct heap_step *heap_curve(const struct query *query, const struct steps *steps);
