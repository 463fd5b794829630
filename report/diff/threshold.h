/* The verdict of --fail-above. */
#pragma once

#include "common/render/document.h"
#include "report/diff/comparison.h"

/*
 * An ERROR_THRESHOLD if something is worse by more than the limit. Warns if that cannot be told.
 * With `wall_too`, wall time fails as well if both sides were made with --repeat, and else warns.
 */
MUST_CHECK struct error *threshold_check(const struct comparison *comparison,
                                         const struct contest *wall_too, double limit_pct,
                                         struct document *document);
