/* The programs that the self-test records. They are krecord itself, so that it needs no other file.
 */
#pragma once

#include "record/self_test/loops.h"

/* `krecord --self-test-workload NAME` runs one. It is no option for users. */
#define WORKLOAD_ARGUMENT "--self-test-workload"
/* Those that measure themselves print a line of this and two numbers. */
#define ANSWER_PREFIX "self-test answer:"

#define RETIRING_ROUNDS UINT64_C(150000000)
#define BRANCH_BYTES MIB /* more than any predictor can learn */
#define RANDOM_PASSES 64
#define SORTED_PASSES 320 /* as long, so that every group of counters gets its turns */

/*
 * shares          answers with the CPU times of self_test_hot() and self_test_warm()
 * lock            answers with the time for which self_test_lock was awaited
 * retiring, random, sorted, chase
 *
 * False if there is no such, or it could not run.
 */
bool workload_run(const char *name);
