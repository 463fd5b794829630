/* Two recordings compared by one aspect. */
#pragma once

#include "report/diff/side.h"

struct comparison {
    const struct aspect *aspect; /* `fitted`, below */
    struct aspect fitted;
    struct side old, new;
    pair_vector pairs; /* the significant first, each kind from the largest change down */
    struct item old_total, new_total;
    struct pair total; /* of sums; it has no items for shares */
};

/* It must not move afterwards. Initialises it even when it fails. */
MUST_CHECK struct error *comparison_init(struct comparison *comparison, const struct aspect *aspect,
                                         const struct query *old, const struct query *new,
                                         double noise_pct);
void comparison_deinit(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_deinit)

static inline double item_value(const struct item *item)
{
    return item ? item->value : 0;
}
