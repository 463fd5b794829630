/* From a function on the screen to the place that shows more of it. */
#pragma once

#include "common/base/interner.h"
#include "report/tui/printer.h"

/*
 * Gives the place the operand that finds just this function, and a tree a --min-pct to suit its
 * cost. Their text goes into `strings`.
 */
MUST_CHECK struct error *place_choose_function(struct place *place, struct printer *printer,
                                               const struct line_topic *topic,
                                               struct interner *strings);
/* The --focus that leaves the stacks of just this name, for the caller to free. */
char *function_pattern(const char *name);
