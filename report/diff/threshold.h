/* The verdict of --fail-above. */
#pragma once

#include "common/render/document.h"
#include "report/diff/comparison.h"

/* An ERROR_THRESHOLD if something is worse by more than the limit. Warns if that cannot be told. */
MUST_CHECK struct error *threshold_check(const struct comparison *comparison, double limit_pct,
                                         struct document *document);
