#include "common/query/windows.h"

#include "common/base/buffer.h"

#include <time.h>

/* On the wall clock, with both ends. */
static struct time_window clock_span(const struct input *input)
{
    const uint64_t start_ns = input->header->start_unix_ns;
    return (struct time_window){start_ns,
                                start_ns + MIN(input->duration_ns, UINT64_MAX - start_ns)};
}

static void widen(struct time_window *hull, struct time_window window)
{
    *hull =
        (struct time_window){MIN(hull->from_ns, window.from_ns), MAX(hull->to_ns, window.to_ns)};
}

static struct time_window whole_clock_span(const struct profile *profile)
{
    struct time_window span = {UINT64_MAX, 0};
    VECTOR_EACH (input, &profile->inputs)
        widen(&span, clock_span(input));
    return span;
}

static void append_local_time(struct buffer *text, uint64_t unix_ns)
{
    struct tm parts;
    char date[32];
    tzset();
    localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &parts);
    strftime(date, sizeof(date), "%FT%T", &parts);
    const int minutes = abs((int)parts.tm_gmtoff) / 60;
    buffer_printf(text, "%s%c%02d:%02d", date, parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                  minutes % 60);
}

char *profile_clock_span(const struct profile *profile)
{
    const struct time_window span = whole_clock_span(profile);
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, "from ");
    append_local_time(&text, span.from_ns);
    buffer_append_string(&text, " to ");
    append_local_time(&text, span.to_ns);
    return string_copy(buffer_string(&text));
}

static void warn_of_other_days(struct query *query, uint64_t chosen_ns)
{
    AUTO_BUFFER struct buffer time = {0};
    append_local_time(&time, chosen_ns);
    query_warn(query, "time-ambiguous",
               "--time %s fits several days of the recordings, and the first is shown: %s. For "
               "another, write the date too",
               query->options->time.text, buffer_string(&time));
}

/* The first time that it comes during the recordings; or else the one nearest to them. */
static uint64_t choose_lone_time(struct query *query, const struct time_bound *bound)
{
    const struct time_window span = whole_clock_span(query->profile);
    const uint64_t next_ns = time_of_day_after(bound, span.from_ns - 1);
    if (next_ns > span.to_ns) {
        const uint64_t last_ns = time_of_day_before(bound, span.from_ns);
        return span.from_ns - last_ns < next_ns - span.to_ns ? last_ns : next_ns;
    }
    if (time_of_day_after(bound, next_ns) <= span.to_ns)
        warn_of_other_days(query, next_ns);
    return next_ns;
}

/* Between two times of day, on the first day on which that meets an input; empty if none does. */
static struct time_window choose_day(struct query *query, const struct time_range *range)
{
    struct time_window starts = {UINT64_MAX, 0}; /* the first and the last that meet one */
    VECTOR_EACH (input, &query->profile->inputs) {
        const struct time_window span = clock_span(input);
        const uint64_t first_ns =
            time_of_day_before(&range->from, time_of_day_after(&range->to, span.from_ns));
        if (first_ns <= span.to_ns)
            widen(&starts,
                  (struct time_window){first_ns, time_of_day_before(&range->from, span.to_ns + 1)});
    }
    if (starts.from_ns == UINT64_MAX)
        return (struct time_window){0};
    if (starts.to_ns > starts.from_ns)
        warn_of_other_days(query, starts.from_ns);
    return (struct time_window){starts.from_ns, time_of_day_after(&range->to, starts.from_ns)};
}

/* In the time that its kind counts; times of day become instants. */
static struct time_window resolve_range(struct query *query, const struct time_range *range)
{
    const struct time_bound *from = &range->from, *to = &range->to;
    struct time_window window = {from->time_ns, to->kind == BOUND_OPEN ? UINT64_MAX : to->time_ns};
    if (from->kind == BOUND_TIME_OF_DAY && to->kind == BOUND_TIME_OF_DAY)
        return choose_day(query, range);
    if (from->kind == BOUND_TIME_OF_DAY)
        window.from_ns = to->kind == BOUND_OPEN ? choose_lone_time(query, from)
                                                : time_of_day_before(from, to->time_ns);
    if (to->kind == BOUND_TIME_OF_DAY)
        window.to_ns = from->kind == BOUND_OPEN ? choose_lone_time(query, to)
                                                : time_of_day_after(to, from->time_ns);
    return window;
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
            widen(&hull, counted_from(chosen, start_ns - input->offset_ns));
        if (input->header->lacks & LACKS_TIMES)
            TRY(take_or_leave(query, input, own));
    }
    query->window = !on_clock ? chosen : hull.to_ns ? hull : (struct time_window){0};
    return NULL;
}
