/* The range of --time, as it is typed. Times without a zone are local. */
#pragma once

#include "common/base/error.h"

enum bound_kind {
    BOUND_OPEN,
    BOUND_OFFSET,      /* since the start of each time axis */
    BOUND_INSTANT,     /* since 1970 */
    BOUND_TIME_OF_DAY, /* since midnight, on a day that the recording decides */
};

struct time_bound {
    enum bound_kind kind;
    uint64_t time_ns;
    bool has_zone;
    int32_t zone_s; /* east of Greenwich */
};

/* A zeroed one is all time. An offset never stands beside a time on the clock. */
struct time_range {
    struct time_bound from, to;
    const char *text;
};

/* Like 2s..5s, 14:05..14:10:30 or 2026-12-25T14:05Z.., for OPTION_CUSTOM. It keeps the text. */
MUST_CHECK struct error *time_range_parse(const char *text, void *range);

static inline bool time_range_is_given(const struct time_range *range)
{
    return range->from.kind != BOUND_OPEN || range->to.kind != BOUND_OPEN;
}

static inline bool time_range_is_on_clock(const struct time_range *range)
{
    return range->from.kind > BOUND_OFFSET || range->to.kind > BOUND_OFFSET;
}

/* When a time of day next comes after an instant, and when it last came before one; or 0. */
uint64_t time_of_day_after(const struct time_bound *bound, uint64_t unix_ns);
uint64_t time_of_day_before(const struct time_bound *bound, uint64_t unix_ns);
