#include "common/query/clock_range.h"

#include "common/base/buffer.h"

#include <time.h>

void window_widen(struct time_window *hull, struct time_window window)
{
    *hull =
        (struct time_window){MIN(hull->from_ns, window.from_ns), MAX(hull->to_ns, window.to_ns)};
}

struct time_window windows_hull(const window_vector *windows)
{
    struct time_window hull = {UINT64_MAX, 0};
    VECTOR_EACH (window, windows)
        window_widen(&hull, *window);
    return hull;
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

char *clock_span_format(struct time_window span)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, "from ");
    append_local_time(&text, span.from_ns);
    buffer_append_string(&text, " to ");
    append_local_time(&text, span.to_ns);
    return string_copy(buffer_string(&text));
}

char *clock_choice_doubt(const struct time_range *range, struct clock_choice choice)
{
    if (!choice.doubtful_ns)
        return NULL;
    AUTO_BUFFER struct buffer time = {0};
    append_local_time(&time, choice.doubtful_ns);
    return string_format("--time %s fits several days of the recordings, and the first is shown: "
                         "%s. For another, write the date too",
                         range->text, buffer_string(&time));
}

/* The first time that it comes during the recordings; or else the one nearest to them. */
static uint64_t choose_lone_time(struct clock_choice *choice, const window_vector *spans,
                                 const struct time_bound *bound)
{
    const struct time_window span = windows_hull(spans);
    const uint64_t next_ns = time_of_day_after(bound, span.from_ns - 1);
    if (next_ns > span.to_ns) {
        const uint64_t last_ns = time_of_day_before(bound, span.from_ns);
        return span.from_ns - last_ns < next_ns - span.to_ns ? last_ns : next_ns;
    }
    if (time_of_day_after(bound, next_ns) <= span.to_ns)
        choice->doubtful_ns = next_ns;
    return next_ns;
}

/* Between two times of day, on the first day on which that meets an input; empty if none does. */
static struct time_window choose_day(struct clock_choice *choice, const window_vector *spans,
                                     const struct time_range *range)
{
    struct time_window starts = {UINT64_MAX, 0}; /* the first and the last that meet one */
    VECTOR_EACH (each, spans) {
        const struct time_window span = *each;
        const uint64_t first_ns =
            time_of_day_before(&range->from, time_of_day_after(&range->to, span.from_ns));
        if (first_ns <= span.to_ns)
            window_widen(&starts, (struct time_window){
                                      first_ns, time_of_day_before(&range->from, span.to_ns + 1)});
    }
    if (starts.from_ns == UINT64_MAX)
        return (struct time_window){0};
    if (starts.to_ns > starts.from_ns)
        choice->doubtful_ns = starts.from_ns;
    return (struct time_window){starts.from_ns, time_of_day_after(&range->to, starts.from_ns)};
}

/* In the time that its kind counts; times of day become instants. */
static struct time_window resolve_range(struct clock_choice *choice, const window_vector *spans,
                                        const struct time_range *range)
{
    const struct time_bound *from = &range->from, *to = &range->to;
    struct time_window window = {from->time_ns, to->kind == BOUND_OPEN ? UINT64_MAX : to->time_ns};
    if (from->kind == BOUND_TIME_OF_DAY && to->kind == BOUND_TIME_OF_DAY)
        return choose_day(choice, spans, range);
    if (from->kind == BOUND_TIME_OF_DAY)
        window.from_ns = to->kind == BOUND_OPEN ? choose_lone_time(choice, spans, from)
                                                : time_of_day_before(from, to->time_ns);
    if (to->kind == BOUND_TIME_OF_DAY)
        window.to_ns = from->kind == BOUND_OPEN ? choose_lone_time(choice, spans, to)
                                                : time_of_day_after(to, from->time_ns);
    return window;
}

struct clock_choice clock_range_resolve(const struct time_range *range, const window_vector *spans)
{
    struct clock_choice choice = {0};
    const struct time_window window = resolve_range(&choice, spans, range);
    choice.window = window;
    return choice;
}
