/* Folded stacks, as the flame graph scripts, async-profiler, py-spy and bpftrace's users save them.
 */
#pragma once

#include "common/import/conversion/conversion.h"

extern const struct import_format folded_format;
