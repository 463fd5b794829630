/* Where a --time on the clock lies, given when the recordings do. All times count from 1970. */
#pragma once

#include "common/profile/profile.h"
#include "common/query/time_range.h"

/* The spans of recordings include their ends. */
typedef VECTOR(struct time_window) window_vector;

struct clock_choice {
    struct time_window window; /* empty if no day has it */
    uint64_t doubtful_ns;      /* the time that was chosen, if later days would fit too; or 0 */
};

/* A range of offsets stays what it is. */
struct clock_choice clock_range_resolve(const struct time_range *range, const window_vector *spans);
struct time_window windows_hull(const window_vector *windows);
void window_widen(struct time_window *hull, struct time_window window);

/* These are for the caller to free. A warning; or NULL. */
char *clock_choice_doubt(const struct time_range *range, struct clock_choice choice);
/* Like "from 2026-12-25T14:00:01+01:00 to ...", in local time. */
char *clock_span_format(struct time_window span);
