/* The op records of AMD's Instruction-Based Sampling, laid out as Linux takes them. */
#pragma once

#include "common/base/bytes.h"
#include "common/operations/operation.h"

#define IBS_PMU_NAME "ibs_op"
/* In the config. */
#define IBS_ONLY_L3_MISSES (UINT64_C(1) << 16)
#define IBS_COUNTS_OPERATIONS (UINT64_C(1) << 19) /* otherwise its period is in cycles */

/*
 * From a sample's raw data: the CPU's capabilities, and then its registers. False if they are too
 * few, or the CPU lost the operation's address.
 */
bool ibs_decode(struct bytes raw, struct sampled_operation *operation);
