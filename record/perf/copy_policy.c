#include "record/perf/copy_policy.h"

#define SHORTEST_BYTES 8192U
#define FIRST_WAIT_SAMPLES UINT64_C(32)
#define WAIT_GROWTH_BITS 3
#define RETURN_LIMIT 16

uint32_t copy_policy_short_bytes(uint32_t full_bytes)
{
    const uint32_t bytes = MAX(full_bytes / 4 & ~UINT32_C(7), SHORTEST_BYTES);
    return bytes <= full_bytes / 2 ? bytes : 0;
}

void copy_policy_observe(struct copy_policy *policy, size_t needed_bytes)
{
    /* The margin lets a stack that grows slowly get full copies before it is cut. */
    if (needed_bytes > policy->short_bytes - policy->short_bytes / 4) {
        policy->return_count = MIN(policy->return_count + policy->wants_short, RETURN_LIMIT);
        policy->shallow_count = 0;
    } else {
        policy->shallow_count++;
    }
    const uint64_t wait_samples = FIRST_WAIT_SAMPLES << WAIT_GROWTH_BITS * policy->return_count;
    policy->wants_short = policy->shallow_count >= wait_samples;
}
