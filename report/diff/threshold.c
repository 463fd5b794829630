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

static struct error *check_all(const struct comparison *comparison, double limit_pct)
{
    if (comparison->old.is_uncounted || comparison->new.is_uncounted)
        return error_no_data(
            "--fail-above cannot tell change from noise, as the input does not say "
            "how many samples made its %s. Compare the figures of --format json",
            comparison->aspect->title);
    TRY(check_pair(comparison, &comparison->total, limit_pct));
    VECTOR_EACH (pair, &comparison->pairs)
        TRY(check_pair(comparison, pair, limit_pct));
    return NULL;
}

static void warn_if_inconclusive(const struct comparison *comparison, double limit_pct,
                                 struct document *document)
{
    const struct change *total = &comparison->total.change;
    const bool is_wall = comparison->aspect->is_one_figure;
    if (total->significant || !(total->high_pct > limit_pct))
        return;
    document_warn(
        document, "inconclusive",
        "--fail-above %g passes, but these recordings cannot rule out that the %s grew by %s. %s",
        limit_pct, is_wall ? "wall time" : "total",
        isinf(total->high_pct) ? "any amount"
                               : arena_format(&document->arena, "%.0f%%", total->high_pct),
        comparison->noise_is_measured || is_wall
            ? "Record more runs with --repeat, or on a quieter machine"
            : "Record for longer, or with a higher -F");
}

static struct error *check_wall(const struct contest *contest, double limit_pct,
                                struct document *document)
{
    AUTO_COMPARISON struct comparison wall;
    AUTO_ERROR struct error *untimed = comparison_init(&wall, aspect_named("wall"), contest);
    const bool are_repeated = contest->old.are_repeated && contest->new.are_repeated;
    if (untimed && are_repeated)
        document_warn(document, "wall-time-not-judged",
                      "--fail-above %g does not judge the wall time: %s", limit_pct,
                      untimed->message);
    if (untimed)
        return NULL;
    if (are_repeated) {
        TRY(check_all(&wall, limit_pct));
        warn_if_inconclusive(&wall, limit_pct, document);
    } else if (wall.total.change.significant && wall.total.change.pct > limit_pct) {
        document_warn(document, "wall-time-grew",
                      "--fail-above %g passes, but the wall time grew from %s to %s. To gate on "
                      "that, add --by wall, or record both with --repeat",
                      limit_pct, format_duration((uint64_t)fmin(wall.old_total.value, 0x1p63)).text,
                      format_duration((uint64_t)fmin(wall.new_total.value, 0x1p63)).text);
    }
    return NULL;
}

struct error *threshold_check(const struct comparison *comparison, const struct contest *wall_too,
                              double limit_pct, struct document *document)
{
    TRY(check_all(comparison, limit_pct));
    if (wall_too)
        TRY(check_wall(wall_too, limit_pct, document));
    warn_if_inconclusive(comparison, limit_pct, document);
    return NULL;
}
