/* What --time leaves of each input of a query. */
#pragma once

#include "common/query/query.h"

/* Sets the query's `window`, and those of its filter. */
MUST_CHECK struct error *query_find_windows(struct query *query);
/* Like "from 2026-12-25T14:00:01+01:00 to ...", in local time. For the caller to free. */
char *profile_clock_span(const struct profile *profile);
