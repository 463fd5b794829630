#include "common/query/steps.h"

#include "common/query/filter.h"

struct steps steps_of_length(const struct query *query, uint64_t step_ns)
{
    const uint64_t length_ns = filter_duration_ns(query);
    const uint64_t from_ns = query->window.from_ns;
    /* A sliver at the end, as -d leaves, would read as a step in which nothing ran. */
    const bool rest_is_step = length_ns % step_ns > (length_ns < step_ns ? 0 : step_ns / 10);
    return (struct steps){from_ns, from_ns + length_ns, step_ns,
                          length_ns / step_ns + rest_is_step};
}

struct steps steps_at_most(const struct query *query, size_t count)
{
    static const uint64_t multiples[] = {1, 2, 5};
    for (uint64_t power = NS_PER_MS;; power *= 10) {
        for (size_t i = 0; i < ARRAY_COUNT(multiples); i++) {
            const struct steps steps = steps_of_length(query, power * multiples[i]);
            if (steps.count <= count || power > UINT64_MAX / 100)
                return steps;
        }
    }
}

size_t steps_index(const struct steps *steps, uint64_t time_ns)
{
    if (time_ns <= steps->from_ns || !steps->count)
        return 0;
    return MIN((time_ns - steps->from_ns) / steps->step_ns, steps->count - 1);
}

uint64_t steps_start_ns(const struct steps *steps, size_t index)
{
    return steps->from_ns + index * steps->step_ns;
}

uint64_t steps_overlap_ns(const struct steps *steps, size_t index, uint64_t from_ns, uint64_t to_ns)
{
    const uint64_t step_start_ns = steps_start_ns(steps, index);
    const uint64_t step_end_ns =
        index + 1 < steps->count ? step_start_ns + steps->step_ns : steps->to_ns;
    const uint64_t start_ns = MAX(from_ns, step_start_ns);
    const uint64_t end_ns = MIN(to_ns, step_end_ns);
    return end_ns > start_ns ? end_ns - start_ns : 0;
}
