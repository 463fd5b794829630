/* One side of a comparison, from however many runs it has. */
#pragma once

#include "common/view/runs.h"
#include "report/diff/side.h"

/* Fills a zeroed side with each figure's mean over the runs, and its spread. */
MUST_CHECK struct error *side_load(struct side *side, const struct aspect *aspect,
                                   const struct runs *runs, const struct query *other);
