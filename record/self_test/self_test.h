/* `krecord --self-test`: records workloads whose answers are known, and says what came out right.
 */
#pragma once

#include "common/base/error.h"

/* `part` is "all" or the name of one. The status is 1 if a check failed, and else 0. */
MUST_CHECK struct error *self_test_run(const char *part, int *status);
