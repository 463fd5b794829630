#include "report/diff/threshold.h"

#include "common/base/text.h"

/* Smaller rows than this part of the total fail nothing. */
#define LEAST_FAILING_SHARE 0.01
/* A row that had less than this part of its present cost is as good as new. */
#define NEW_ROW_SHARE 0.05

static double growth(const struct pair *pair)
{
    return item_value(pair->new) - item_value(pair->old);
}

/*
 * A new row may be an old one renamed or no longer inlined, and a kernel function's cost follows
 * the state of the machine. Either is a slowdown only if the total bears it out. Interrupts and
 * preemption add to the total too, so for the kernel that must be beyond noise.
 */
static bool is_slowdown(const struct comparison *comparison, const struct pair *pair)
{
    const struct item *item = pair->new;
    if (comparison->aspect->is_share)
        return !string_equal(item->name, "retiring") && !string_equal(item->group, "retiring");
    const bool is_new = item_value(pair->old) < NEW_ROW_SHARE * item->value;
    if ((is_new || item->in_kernel) && growth(&comparison->total) < growth(pair) / 2)
        return false;
    if (item->in_kernel && !comparison->total.change.significant)
        return false;
    return item->value >= LEAST_FAILING_SHARE * comparison->new_total.value;
}

static struct error *check_pair(const struct comparison *comparison, const struct pair *pair,
                                double limit_pct)
{
    if (!pair->change.significant || pair->change.pct <= limit_pct ||
        !is_slowdown(comparison, pair))
        return NULL;
    if (isinf(pair->change.pct))
        return error_new(ERROR_THRESHOLD, "%s is new, and so worse than --fail-above %g allows",
                         pair->new->name, limit_pct);
    return error_new(ERROR_THRESHOLD, "%s grew by %.1f%s, more than --fail-above %g allows",
                     pair->new->name, pair->change.pct,
                     comparison->aspect->is_share ? " points" : "%", limit_pct);
}

struct error *threshold_check(const struct comparison *comparison, double limit_pct,
                              struct document *document)
{
    if (comparison->old.is_uncounted || comparison->new.is_uncounted)
        return error_no_data(
            "--fail-above cannot tell change from noise, as the input does not say "
            "how many samples made its %s. Compare the figures of --format json",
            comparison->aspect->title);
    TRY(check_pair(comparison, &comparison->total, limit_pct));
    VECTOR_EACH (pair, &comparison->pairs)
        TRY(check_pair(comparison, pair, limit_pct));
    const struct change *total = &comparison->total.change;
    if (!total->significant && total->high_pct > limit_pct)
        document_warn(document, "inconclusive",
                      "--fail-above %g passes, but these recordings cannot rule out that the total "
                      "grew by %.0f%%. Record for longer, or with a higher -F",
                      limit_pct, total->high_pct);
    return NULL;
}
