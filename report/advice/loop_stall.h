/* How a loop moves through memory, and which access holds it up, from its code and samples alone.
 */
#pragma once

#include "common/code/listing.h"

/* From the least suspect. */
enum access_pattern {
    PATTERN_NONE,
    PATTERN_IN_ORDER,
    PATTERN_FIXED,        /* the same address in every round */
    PATTERN_FIXED_UPDATE, /* and it writes there */
    PATTERN_UNKNOWN,
    PATTERN_POINTER, /* a load that replaces its own base */
    PATTERN_VARIABLE_STRIDE,
    PATTERN_LARGE_STRIDE,
};

struct loop_stall {
    struct cost cost; /* of the costliest access, with the copies of it that unrolling made */
    uint32_t instruction;
    enum access_pattern pattern;
    bool loads;
    int64_t stride_bytes; /* of a large stride */
    bool jumps;           /* some access of the loop has a variable or a large stride */
};

/* From here on, most of what a prefetcher brings is wasted. */
#define LARGE_STRIDE_BYTES 256

struct loop_stall loop_stall_of(const struct listing *listing, uint32_t loop, bool is_aarch64);
