/*
 * The byte stream of Arm's Statistical Profiling Extension, laid out as Linux and perf
 * take it: packets, of which a run up to an end or a timestamp describes one operation.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/operations/operation.h"

/* In an events packet, and in the filter of config1. */
enum spe_event {
    SPE_RETIRED = 1 << 1,
    SPE_L1_ACCESS = 1 << 2,
    SPE_L1_REFILL = 1 << 3,
    SPE_TLB_WALK = 1 << 5,
    SPE_MISPREDICTED = 1 << 7,
    SPE_LAST_CACHE_ACCESS = 1 << 8,
    SPE_LAST_CACHE_MISS = 1 << 9,
    SPE_REMOTE = 1 << 10,
};

/* Any bytes are safe to give it. */
struct spe_reader {
    struct cursor cursor;
    uint64_t midr;          /* tells what the data sources mean; 0 if unknown */
    uint64_t damaged_count; /* of records that were passed over */
};

/* False at the end of the bytes. */
bool spe_reader_next(struct spe_reader *reader, struct sampled_operation *operation);
