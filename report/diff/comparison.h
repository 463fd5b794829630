/* Two recordings compared by one aspect. */
#pragma once

#include "report/diff/means.h"

/* What is compared, by whichever aspect. */
struct contest {
    struct runs old, new;
    double noise_pct; /* as --noise gives it; negative without */
};

void contest_deinit(struct contest *contest);

struct comparison {
    const struct aspect *aspect; /* `fitted`, below */
    struct aspect fitted;
    struct side old, new;
    pair_vector pairs; /* the significant first, each kind from the largest change down */
    struct item old_total, new_total;
    struct pair total;        /* of sums; it has no items for shares */
    bool noise_is_measured;   /* both sides have several runs */
    double allowed_noise_pct; /* between any two recordings, beyond the intervals */
};

/* It must not move afterwards. Initialises it even when it fails. */
MUST_CHECK struct error *comparison_init(struct comparison *comparison, const struct aspect *aspect,
                                         const struct contest *contest);
void comparison_deinit(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_deinit)

static inline double item_value(const struct item *item)
{
    return item ? item->value : 0;
}
