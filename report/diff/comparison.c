#include "report/diff/comparison.h"

#include "common/base/text.h"
#include "common/view/measures.h"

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

static void judge(const struct comparison *comparison, struct pair *pair,
                  struct confidence confidence)
{
    const struct item *old = pair->old;
    const struct item *new = pair->new;
    if (!comparison->aspect->is_share)
        pair->change = compare_estimates(estimate_of(old, &comparison->old, new),
                                         estimate_of(new, &comparison->new, old), confidence);
    else if (old && new)
        pair->change = compare_means(old->value, old->error, new->value, new->error, confidence);
    else
        pair->change = (struct change){NAN, NAN, NAN};
    if (comparison->old.is_uncounted || comparison->new.is_uncounted)
        pair->change = (struct change){pair->change.pct, NAN, NAN};
}

/* The sum of items of unequal events varies as fewer, equal ones would. */
static struct item total_of(const struct side *side, const char *title)
{
    struct item total = {title, "", ""};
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

static struct error *load_side(const struct aspect *aspect, const struct query *query,
                               const struct query *other, struct side *side)
{
    struct error *error = aspect->load(query, other, side);
    return error ? error_prefix(error, "%s", profile_name(query->profile)) : NULL;
}

struct error *comparison_init(struct comparison *comparison, const struct aspect *aspect,
                              const struct query *old, const struct query *new, double noise_pct)
{
    *comparison =
        (struct comparison){&comparison->fitted, aspect_for_measure(aspect, old->measure)};
    aspect = comparison->aspect;
    TRY(load_side(aspect, old, new, &comparison->old));
    TRY(load_side(aspect, new, old, &comparison->new));
    comparison->fitted.title = comparison->old.title ?: aspect->title;
    if (aspect->follows_weight)
        TRY(check_comparable(old, new));
    if (comparison->old.source && !string_equal(comparison->old.source, comparison->new.source))
        return error_no_data("%s cannot be compared: the source of one recording's is '%s', and of "
                             "the other's '%s'. Record both in the same way",
                             aspect->title, comparison->old.source, comparison->new.source);
    sides_match(&comparison->old, &comparison->new, &comparison->pairs);

    size_t compared = 1; /* the total */
    VECTOR_EACH (pair, &comparison->pairs)
        compared += aspect->is_share ||
                    (pair->old ? pair->old->events : 0) + (pair->new ? pair->new->events : 0) >=
                        LEAST_COMPARED_EVENTS;
    const struct confidence confidence = confidence_for(compared, noise_pct * aspect->noise_factor);
    VECTOR_EACH (pair, &comparison->pairs)
        judge(comparison, pair, confidence);
    vector_sort(&comparison->pairs, compare_pairs);
    if (!aspect->is_share) {
        comparison->old_total = total_of(&comparison->old, aspect->title);
        comparison->new_total = total_of(&comparison->new, aspect->title);
        comparison->total = (struct pair){&comparison->old_total, &comparison->new_total};
        judge(comparison, &comparison->total, confidence);
    }
    return NULL;
}
