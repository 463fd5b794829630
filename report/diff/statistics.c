#include "report/diff/statistics.h"

#include <math.h>

#define FALSE_ALARM_CHANCE 0.01

struct confidence confidence_for(size_t comparisons, double noise_pct)
{
    /* Bonferroni's share of the chance, and the normal quantile for it by bisection. */
    const double chance = FALSE_ALARM_CHANCE / (double)MAX(comparisons, 1);
    double low = 0;
    double high = 10;
    while (high - low > 1e-6) {
        const double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return (struct confidence){high, noise_pct, chance};
}

double typical_weight(const struct stack_costs *costs)
{
    double squares = 0;
    VECTOR_EACH (entry, &costs->stacks) {
        const struct cost cost = entry->cost;
        squares += (double)cost.weight * (double)cost.weight / (double)MAX(cost.samples, 1);
    }
    return squares / (double)MAX(costs->shown.weight, 1);
}

struct estimate estimate_of_cost(struct cost cost, double typical)
{
    const double unit = fmax(typical, (double)cost.weight / (double)MAX(cost.samples, 1));
    return (struct estimate){unit > 0 ? (double)cost.weight / unit : 0, unit};
}

static double ratio_pct(double new_share, double units)
{
    return new_share < 1 ? 100 * (new_share / (1 - new_share) * units - 1) : INFINITY;
}

/*
 * Given their sum, two Poisson counts split binomially. Wilson's interval for the split, with half
 * an event added against their being whole numbers, holds down to counts of zero.
 */
static double split_bound(double new_events, double events, double z)
{
    const double moved = new_events + copysign(0.5, z);
    if (moved <= 0 || moved >= events)
        return moved > 0;
    const double spread = sqrt(moved * (events - moved) / events + z * z / 4);
    return (moved + z * z / 2 + z * spread) / (events + z * z);
}

struct change compare_estimates(struct estimate old, struct estimate new,
                                struct confidence confidence)
{
    const double events = old.events + new.events;
    if (!(events > 0 && old.unit > 0 && new.unit > 0))
        return (struct change){NAN, NAN, NAN};
    const double units = new.unit / old.unit;
    const double allowance = 1 + confidence.noise_pct / 100;
    struct change change = {
        .pct = ratio_pct(new.events / events, units),
        .low_pct = ratio_pct(split_bound(new.events, events, -confidence.z), units / allowance),
        .high_pct = ratio_pct(split_bound(new.events, events, confidence.z), units * allowance),
    };
    change.significant = change.low_pct > 0 || change.high_pct < 0;
    return change;
}

struct change compare_means(double old, double old_error, double new, double new_error,
                            struct confidence confidence)
{
    const double margin =
        confidence.z * hypot(old_error, new_error) + confidence.noise_pct / 100 * fmax(old, new);
    const double difference = new - old;
    return (struct change){difference, difference - margin, difference + margin,
                           fabs(difference) > margin};
}
