#include "common/heap/curve.h"

#include <math.h>

static int compare_levels(const void *left, const void *right)
{
    const struct heap_level *a = left, *b = right;
    return COMPARE(a->to_ns, b->to_ns) ?: COMPARE(a->from_ns, b->from_ns) ?:
           COMPARE(b->last_bytes, a->last_bytes);
}

static void spread_allocated(struct heap_step *curve, const struct steps *steps,
                             const struct heap_level *level)
{
    const uint64_t to_ns = MAX(level->to_ns, level->from_ns + 1);
    for (size_t i = steps_index(steps, level->from_ns);
         i < steps->count && steps_start_ns(steps, i) < to_ns; i++)
        curve[i].alloc_bytes += level->alloc_bytes *
                                (double)steps_overlap_ns(steps, i, level->from_ns, to_ns) /
                                (double)(to_ns - level->from_ns);
}

/* A reading's peak came somewhere in its interval, so each step that this touches may have had it.
 */
static void raise_steps(struct heap_step *curve, const struct steps *steps, uint64_t from_ns,
                        uint64_t to_ns, double bytes)
{
    for (size_t i = steps_index(steps, from_ns);
         to_ns > MAX(from_ns, steps->from_ns) && i < steps->count &&
         steps_start_ns(steps, i) < to_ns;
         i++)
        curve[i].highest_bytes = fmax(curve[i].highest_bytes, bytes);
}

struct heap_step *heap_curve(const struct query *query, const struct steps *steps)
{
    if (!profile_has_heap(query->profile) || !profile_is_one_series(query->profile))
        return NULL;
    AUTO_HEAP_USAGE struct heap_usage usage;
    AUTO_ERROR struct error *error = heap_usage_init(&usage, query);
    if (error || !usage.levels.count)
        return NULL;
    struct heap_step *curve = NEW_ARRAY(struct heap_step, steps->count);
    vector_sort(&usage.levels, compare_levels);
    const struct heap_level *last = vector_last(&usage.levels);
    VECTOR_EACH (level, &usage.levels) {
        spread_allocated(curve, steps, level);
        raise_steps(curve, steps, level->from_ns, level->to_ns, level->highest_bytes);
        raise_steps(curve, steps, level->to_ns, level < last ? level[1].from_ns : steps->to_ns,
                    level->last_bytes);
    }
    for (size_t i = 0; !heap_measures(&usage, HEAP_LIVE) && i < steps->count; i++)
        curve[i].highest_bytes = NAN;
    return curve;
}
