#include "common/query/windows.h"

#include "common/query/clock_range.h"

static void list_clock_spans(const struct profile *profile, window_vector *spans)
{
    VECTOR_EACH (input, &profile->inputs) {
        const uint64_t start_ns = input->header->start_unix_ns;
        vector_push(spans, (struct time_window){start_ns, start_ns + MIN(input->duration_ns,
                                                                         UINT64_MAX - start_ns)});
    }
}

char *profile_clock_span(const struct profile *profile)
{
    AUTO_VECTOR window_vector spans = {0};
    list_clock_spans(profile, &spans);
    return clock_span_format(windows_hull(&spans));
}

/* If files were passed over for it, those that are left might suggest another day. */
static struct time_window resolve_range(struct query *query, const struct time_range *range)
{
    if (time_range_is_on_clock(range) && query->profile->opened_for.to_ns)
        return query->profile->opened_for;
    AUTO_VECTOR window_vector spans = {0};
    list_clock_spans(query->profile, &spans);
    const struct clock_choice choice = clock_range_resolve(range, &spans);
    AUTO_FREE char *doubt = clock_choice_doubt(range, choice);
    if (doubt)
        query_warn(query, "time-ambiguous", "%s", doubt);
    return choice.window;
}

static struct time_window counted_from(struct time_window window, uint64_t origin_ns)
{
    return (struct time_window){
        window.from_ns - MIN(window.from_ns, origin_ns),
        window.to_ns == UINT64_MAX ? UINT64_MAX : window.to_ns - MIN(window.to_ns, origin_ns)};
}

/* An input whose samples have no times can still be taken or left as a whole, among others. */
static struct error *take_or_leave(const struct query *query, const struct input *input,
                                   struct time_window *window)
{
    const bool has_place =
        input->header->start_unix_ns && (time_range_is_on_clock(&query->options->time) ||
                                         query->profile->inputs.count > query->profile->axis_count);
    if (has_place && (!window->to_ns || window->from_ns >= MAX(input->duration_ns, 1)))
        *window = (struct time_window){0};
    else if (has_place && !window->from_ns && window->to_ns >= input->duration_ns)
        *window = (struct time_window){0, UINT64_MAX};
    else
        return error_no_data("%s does not say when each sample was taken, so --time cannot cut it. "
                             "%s",
                             input->name,
                             has_place ? "Give a range that holds all of it, or none"
                                       : "Leave --time out");
    return NULL;
}

struct error *query_find_windows(struct query *query)
{
    const struct profile *profile = query->profile;
    const struct time_range *range = &query->options->time;
    const bool on_clock = time_range_is_on_clock(range);
    query->window = (struct time_window){0, UINT64_MAX};
    if (!time_range_is_given(range))
        return NULL;
    VECTOR_EACH (input, &profile->inputs)
        if (on_clock && !input->header->start_unix_ns)
            return error_no_data("%s does not say when it was recorded, so --time %s cannot be "
                                 "found in it. %s",
                                 input->name, range->text,
                                 input->header->lacks & LACKS_TIMES
                                     ? "Leave --time out"
                                     : "Count from its start, like --time 2s..5s");

    const struct time_window chosen = resolve_range(query, range);
    struct time_window hull = {UINT64_MAX, 0};
    query->filter.windows = NEW_ARRAY(struct time_window, profile->inputs.count);
    VECTOR_EACH (input, &profile->inputs) {
        const uint64_t start_ns = on_clock ? input->header->start_unix_ns : input->offset_ns;
        struct time_window *own = &query->filter.windows[input->index];
        *own = counted_from(chosen, start_ns);
        if (own->to_ns && own->from_ns <= input->duration_ns)
            window_widen(&hull, counted_from(chosen, start_ns - input->offset_ns));
        if (input->header->lacks & LACKS_TIMES)
            TRY(take_or_leave(query, input, own));
    }
    query->window = !on_clock ? chosen : hull.to_ns ? hull : (struct time_window){0};
    return NULL;
}
