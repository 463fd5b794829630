/* Loops whose instructions are known, whatever the compiler and its flags. Counts are above 0. */
#pragma once

#include "common/base/macros.h"

#define RETIRING_LOOP_INSTRUCTIONS 18

/* Additions that wait for nothing, and no-ops. */
void self_test_retire(uint64_t rounds);
/* For each byte, one branch on whether it is zero, and one that closes the loop. */
void self_test_branch(const uint8_t *bytes, uint64_t count);
/* Each load needs the one before. */
void self_test_chase(void *const *start, uint64_t steps);
