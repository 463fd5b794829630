#include "common/query/time_range.h"

#include "common/base/memory.h"
#include "common/cli/units.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define LAST_YEAR 2500 /* nanoseconds since 1970 fill 64 bits in 2554 */

static bool take(const char **text, const char *one_of)
{
    const bool found = **text && strchr(one_of, **text);
    *text += found;
    return found;
}

static bool take_number(const char **text, int least_digits, int most_digits, int most, int *number)
{
    int digits = 0;
    for (*number = 0; digits < most_digits && isdigit((unsigned char)**text); digits++)
        *number = *number * 10 + *(*text)++ - '0';
    return digits >= least_digits && *number <= most;
}

static bool take_date(const char **text, struct tm *date)
{
    int year = 0, month = 0, day = 0;
    if (!take_number(text, 4, 4, LAST_YEAR, &year) || !take(text, "-") ||
        !take_number(text, 2, 2, 12, &month) || !take(text, "-") ||
        !take_number(text, 2, 2, 31, &day))
        return false;
    *date = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(date); /* which moves a day that does not exist */
    return year >= 1970 && month && date->tm_mday == day;
}

static bool take_zone(const char **text, struct time_bound *bound)
{
    const int sign = **text == '-' ? -1 : 1;
    bound->has_zone = **text;
    if (!bound->has_zone || take(text, "Zz"))
        return true;
    int hours = 0, minutes = 0;
    if (!take(text, "+-") || !take_number(text, 2, 2, 23, &hours))
        return false;
    if ((take(text, ":") || **text) && !take_number(text, 2, 2, 59, &minutes))
        return false;
    bound->zone_s = sign * (hours * 60 + minutes) * 60;
    return true;
}

static bool take_time_of_day(const char **text, struct time_bound *bound)
{
    int hours = 0, minutes = 0, seconds = 0;
    if (!take_number(text, 1, 2, 23, &hours) || !take(text, ":") ||
        !take_number(text, 2, 2, 59, &minutes))
        return false;
    const bool has_seconds = take(text, ":");
    if (has_seconds && !take_number(text, 2, 2, 59, &seconds))
        return false;
    bound->time_ns = (uint64_t)((hours * 60 + minutes) * 60 + seconds) * NS_PER_S;
    if (has_seconds && take(text, ".,"))
        for (uint64_t unit_ns = NS_PER_S / 10; isdigit((unsigned char)**text); unit_ns /= 10)
            bound->time_ns += (uint64_t)(*(*text)++ - '0') * unit_ns;
    return take_zone(text, bound);
}

/* The time of day on this date, whose day may lie outside its month. */
static uint64_t instant_on(struct tm date, const struct time_bound *bound)
{
    const int seconds = (int)(bound->time_ns / NS_PER_S);
    date.tm_hour = seconds / 3600;
    date.tm_min = seconds / 60 % 60;
    date.tm_sec = seconds % 60;
    date.tm_isdst = -1;
    const time_t instant = bound->has_zone ? timegm(&date) - bound->zone_s : mktime(&date);
    if (instant < 0 || (uint64_t)instant >= UINT64_MAX / NS_PER_S)
        return instant < 0 ? 0 : UINT64_MAX;
    return (uint64_t)instant * NS_PER_S + bound->time_ns % NS_PER_S;
}

/* Zones are less than a day from Greenwich, so the day sought is within two of the date there. */
static uint64_t nearest_time_of_day(const struct time_bound *bound, uint64_t unix_ns, int direction)
{
    struct tm date;
    gmtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &date);
    date.tm_mday -= 2 * direction;
    uint64_t instant_ns = 0;
    for (int days = 0; days < 5; days++, date.tm_mday += direction) {
        instant_ns = instant_on(date, bound);
        if (COMPARE(instant_ns, unix_ns) == direction)
            break;
    }
    return instant_ns;
}

uint64_t time_of_day_after(const struct time_bound *bound, uint64_t unix_ns)
{
    return nearest_time_of_day(bound, unix_ns, 1);
}

uint64_t time_of_day_before(const struct time_bound *bound, uint64_t unix_ns)
{
    return nearest_time_of_day(bound, unix_ns, -1);
}

static bool take_instant(const char **text, struct time_bound *bound)
{
    struct tm date;
    if (!take_date(text, &date) || (take(text, "Tt ") && !take_time_of_day(text, bound)))
        return false;
    bound->time_ns = instant_on(date, bound);
    return true;
}

static struct error *parse_bound(const char *text, struct time_bound *bound)
{
    *bound = (struct time_bound){0};
    if (!*text)
        return NULL;
    const char after_digits = text[strspn(text, "0123456789")];
    if (!isdigit((unsigned char)*text) || (after_digits != '-' && after_digits != ':')) {
        bound->kind = BOUND_OFFSET;
        return parse_duration(text, &bound->time_ns);
    }
    const char *rest = text;
    bound->kind = after_digits == '-' ? BOUND_INSTANT : BOUND_TIME_OF_DAY;
    if (!(after_digits == '-' ? take_instant : take_time_of_day)(&rest, bound) || *rest)
        return error_usage("'%s' is not a time. Write it like 14:05, 14:10:30.5 or "
                           "2026-12-25T14:05:00Z",
                           text);
    return NULL;
}

struct error *time_range_parse(const char *text, void *member)
{
    struct time_range *range = member;
    const char *dots = strstr(text, "..");
    if (!dots)
        return error_usage("'%s' is not a range. Write it like 2s..5s, 2s.., ..500ms or "
                           "14:05..14:10:30",
                           text);
    AUTO_FREE char *from = string_copy_bytes(text, (size_t)(dots - text));
    range->text = text;
    TRY(parse_bound(from, &range->from));
    TRY(parse_bound(dots + 2, &range->to));
    if (time_range_is_on_clock(range) &&
        (range->from.kind == BOUND_OFFSET || range->to.kind == BOUND_OFFSET))
        return error_usage("'%s' mixes a time on the clock with a duration. Write both alike",
                           text);
    const bool are_alike = range->from.kind == range->to.kind || range->to.kind == BOUND_OFFSET;
    const bool wraps = range->to.kind == BOUND_TIME_OF_DAY; /* over midnight */
    const bool is_empty =
        wraps ? range->to.time_ns == range->from.time_ns : range->to.time_ns <= range->from.time_ns;
    if (range->to.kind != BOUND_OPEN && are_alike && is_empty)
        return error_usage("'%s' does not end after it starts", text);
    if (range->from.kind == BOUND_OFFSET && !range->from.time_ns)
        range->from.kind = BOUND_OPEN;
    return NULL;
}
