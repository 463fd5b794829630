#include "report/diff/comparison.h"

#include "common/base/text.h"
#include "common/view/measures.h"

void contest_deinit(struct contest *contest)
{
    runs_deinit(&contest->old);
    runs_deinit(&contest->new);
}

void comparison_deinit(struct comparison *comparison)
{
    side_deinit(&comparison->old);
    side_deinit(&comparison->new);
    vector_deinit(&comparison->pairs);
}

static struct estimate estimate_of(const struct item *item, const struct side *side,
                                   const struct item *counterpart)
{
    if (item && item->events > 0)
        return (struct estimate){item->events, item->value / item->events};
    if (side->unit > 0 || !counterpart)
        return (struct estimate){0, side->unit};
    return (struct estimate){0, counterpart->value / counterpart->events};
}

static struct spread spread_of(const struct item *item, const struct side *side)
{
    return item ? item->spread : (struct spread){side->run_count};
}

static struct change judge_runs(const struct comparison *comparison, const struct pair *pair,
                                struct confidence confidence)
{
    const struct side *old = &comparison->old, *new = &comparison->new;
    const struct spread before = spread_of(pair->old, old), after = spread_of(pair->new, new);
    const double grain =
        fmax(old->unit * (double)old->run_count, new->unit *(double)new->run_count);
    if (!comparison->aspect->is_share)
        return compare_spreads(before, after, grain, confidence);
    if (!pair->old || !pair->new)
        return (struct change){NAN, NAN, NAN};
    return before.count > 1 && after.count > 1
               ? subtract_spreads(before, after, confidence)
               : (struct change){after.mean - before.mean, NAN, NAN};
}

/* What the machine's other work may have added to one side more than to the other is no change. */
static void allow_for_other_work(const struct comparison *comparison, struct pair *pair)
{
    struct change *change = &pair->change;
    const double foreign = comparison->new.foreign - comparison->old.foreign;
    if (foreign == 0 || !pair->old || !(pair->old->value > 0))
        return;
    const double foreign_pct = 100 * foreign / pair->old->value;
    change->low_pct = fmax(change->low_pct - fmax(foreign_pct, 0), -100);
    change->high_pct -= fmin(foreign_pct, 0);
    change->significant &= change->low_pct > 0 || change->high_pct < 0;
}

static void judge(const struct comparison *comparison, struct pair *pair,
                  struct confidence confidence)
{
    const struct item *old = pair->old;
    const struct item *new = pair->new;
    if (comparison->noise_is_measured)
        pair->change = judge_runs(comparison, pair, confidence);
    else if (!comparison->aspect->is_share)
        pair->change = compare_estimates(estimate_of(old, &comparison->old, new),
                                         estimate_of(new, &comparison->new, old), confidence);
    else if (old && new)
        pair->change = compare_means(old->value, old->error, new->value, new->error, confidence);
    else
        pair->change = (struct change){NAN, NAN, NAN};
    allow_for_other_work(comparison, pair);
    if (comparison->old.is_uncounted || comparison->new.is_uncounted)
        pair->change = (struct change){pair->change.pct, NAN, NAN};
}

/* The sum of items of unequal events varies as fewer, equal ones would. */
static struct item total_of(const struct side *side, const char *title)
{
    struct item total = {title, "", "", .spread = side->total};
    double variance = 0;
    VECTOR_EACH (item, &side->items) {
        total.value += item->value;
        variance += item->events > 0 ? item->value * item->value / item->events : 0;
    }
    total.events = variance > 0 ? total.value * total.value / variance : 0;
    return total;
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    const double a_size = fabs(item_value(a->new) - item_value(a->old));
    const double b_size = fabs(item_value(b->new) - item_value(b->old));
    if (a->change.significant != b->change.significant)
        return COMPARE(b->change.significant, a->change.significant);
    if (a_size != b_size)
        return COMPARE(b_size, a_size);
    if (item_value(a->new) != item_value(b->new))
        return COMPARE(item_value(b->new), item_value(a->new));
    return strcmp((a->new ? a->new : a->old)->name, (b->new ? b->new : b->old)->name);
}

static struct error *load_side(const struct aspect *aspect, const struct runs *runs,
                               const struct runs *other, struct side *side)
{
    struct error *error = side_load(side, aspect, runs, other->whole);
    return error ? error_prefix(error, "%s", profile_name(runs->whole->profile)) : NULL;
}

static size_t count_compared(const struct comparison *comparison)
{
    size_t count = !comparison->aspect->is_one_figure; /* the total */
    VECTOR_EACH (pair, &comparison->pairs)
        count += comparison->aspect->is_share ||
                 (pair->old ? pair->old->events : 0) + (pair->new ? pair->new->events : 0) >=
                     LEAST_COMPARED_EVENTS;
    return count;
}

static void judge_all(struct comparison *comparison)
{
    const struct aspect *aspect = comparison->aspect;
    const struct confidence confidence =
        confidence_for(count_compared(comparison), comparison->allowed_noise_pct);
    VECTOR_EACH (pair, &comparison->pairs)
        judge(comparison, pair, confidence);
    vector_sort(&comparison->pairs, compare_pairs);
    if (aspect->is_share)
        return;
    comparison->old_total = total_of(&comparison->old, aspect->title);
    comparison->new_total = total_of(&comparison->new, aspect->title);
    comparison->total = (struct pair){&comparison->old_total, &comparison->new_total};
    /* With few runs, a share of the rows' chance would widen it several times over. */
    judge(comparison, &comparison->total,
          comparison->noise_is_measured ? confidence_for(1, confidence.noise_pct) : confidence);
}

struct error *comparison_init(struct comparison *comparison, const struct aspect *aspect,
                              const struct contest *contest)
{
    const struct runs *old = &contest->old, *new = &contest->new;
    *comparison =
        (struct comparison){&comparison->fitted, aspect_for_measure(aspect, old->whole->measure)};
    aspect = comparison->aspect;
    TRY(load_side(aspect, old, new, &comparison->old));
    TRY(load_side(aspect, new, old, &comparison->new));
    comparison->fitted.title = comparison->old.title ?: aspect->title;
    if (aspect->follows_weight)
        TRY(check_comparable(old->whole, new->whole));
    if (comparison->old.source && !string_equal(comparison->old.source, comparison->new.source))
        return error_no_data("%s cannot be compared: the source of one recording's is '%s', and of "
                             "the other's '%s'. Record both in the same way",
                             aspect->title, comparison->old.source, comparison->new.source);
    sides_match(&comparison->old, &comparison->new, &comparison->pairs);
    comparison->noise_is_measured = comparison->old.run_count > 1 && comparison->new.run_count > 1;
    comparison->allowed_noise_pct =
        comparison->noise_is_measured
            ? fmax(contest->noise_pct, 0)
            : (contest->noise_pct < 0 ? DEFAULT_NOISE_PCT : contest->noise_pct) *
                  aspect->noise_factor;
    judge_all(comparison);
    return NULL;
}
