#include "report/diff/spread.h"

#include <math.h>

/* Beyond this the quantiles hardly shrink, and they take longer to find. */
#define MOST_DEGREES_OF_FREEDOM 100
/*
 * Runs that follow one another share the machine's state, so no number of them averages its drift
 * away. It is taken to have this part of the variance that they show.
 */
#define DRIFT_SHARE 0.1

void spread_add(struct spread *spread, double value)
{
    const double deviation = value - spread->mean;
    spread->mean += deviation / (double)++spread->count;
    spread->squares += deviation * (value - spread->mean);
}

double spread_deviation(struct spread spread)
{
    return spread.count > 1 ? sqrt(spread.squares / (double)(spread.count - 1)) : NAN;
}

/* The chance of lying within t. For whole degrees it is a finite series in the angle's cosine. */
static double student_within(double t, uint32_t degrees)
{
    const double angle = atan(t / sqrt(degrees)), cosine = cos(angle);
    const bool is_odd = degrees % 2;
    double sum = 0, term = is_odd ? cosine : 1;
    for (uint32_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double student_quantile(double chance, double degrees_of_freedom)
{
    const uint32_t degrees =
        (uint32_t)fmax(1, fmin(degrees_of_freedom + 1e-9, MOST_DEGREES_OF_FREEDOM));
    double low = 1e-3, high = 1e12;
    while (high > low * (1 + 1e-6)) {
        const double middle = sqrt(low * high);
        *(1 - student_within(middle, degrees) > chance ? &low : &high) = middle;
    }
    return high;
}

double spread_margin(struct spread spread, double chance)
{
    const double count = (double)spread.count;
    return student_quantile(chance, count - 1) * spread_deviation(spread) / sqrt(count);
}

/* The squares of how far each side's mean may be off. */
struct squared_margins {
    double old, new;
};

static double variance_of_mean(struct spread spread, double grain)
{
    return pow(fmax(spread_deviation(spread), grain), 2) * (1 / (double)spread.count + DRIFT_SHARE);
}

/* With Welch's degrees of freedom, as the two may vary unequally. */
static struct squared_margins margins_of(struct spread old, struct spread new, double grain,
                                         struct confidence confidence)
{
    const double a = variance_of_mean(old, grain), b = variance_of_mean(new, grain);
    if (!(a + b > 0))
        return (struct squared_margins){0};
    const double degrees =
        (a + b) * (a + b) / (a * a / (double)(old.count - 1) + b * b / (double)(new.count - 1));
    const double t = student_quantile(confidence.chance, degrees);
    return (struct squared_margins){t * t * a, t * t * b};
}

/* Fieller's interval: the ratios r at which new - r * old lies within its margin of zero. */
struct change compare_spreads(struct spread old, struct spread new, double grain,
                              struct confidence confidence)
{
    const struct squared_margins margins = margins_of(old, new, grain, confidence);
    const double old_room = old.mean * old.mean - margins.old;
    const double new_room = new.mean *new.mean - margins.new;
    const double product = old.mean * new.mean;
    const double root = product + sqrt(fmax(0, product * product - old_room * new_room));
    const double allowance = 1 + confidence.noise_pct / 100;
    struct change change = {
        .pct = 100 * (new.mean / old.mean - 1),
        .low_pct = new_room > 0 ? 100 * (new_room / root / allowance - 1) : -100,
        .high_pct = old_room > 0 ? 100 * (root / old_room * allowance - 1) : INFINITY,
    };
    change.significant = change.pct != 0 && (change.low_pct > 0 || change.high_pct < 0);
    return change;
}

struct change subtract_spreads(struct spread old, struct spread new, struct confidence confidence)
{
    const struct squared_margins margins = margins_of(old, new, 0, confidence);
    confidence.z = 1;
    return compare_means(old.mean, sqrt(margins.old), new.mean, sqrt(margins.new), confidence);
}
