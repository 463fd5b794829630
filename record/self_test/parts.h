/* The parts of the self-test. Only the last needs a PMU. */
#pragma once

#include "record/self_test/verdicts.h"

void check_samples(struct self_test *test);
void check_locks(struct self_test *test);
void check_formulas(struct self_test *test);
void check_counters(struct self_test *test);
