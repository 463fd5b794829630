/*
 * A level, like memory in use, says how much there was at one moment: ten snapshots of a heap do
 * not make it ten times as large.
 */
#pragma once

#include "common/query/query.h"

/*
 * Of the inputs from one source that lie on one time axis and within --time, marks all but the last
 * as outdated. Paths that were named one by one are added up, with a warning.
 */
void query_settle_levels(struct query *query);
