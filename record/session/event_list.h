/* `krecord --list-events`. */
#pragma once

#include "common/base/error.h"

/* Prints the events whose name or description matches the pattern, in either case. */
MUST_CHECK struct error *event_list_print(const char *pattern);
