/* What the kernel dropped, and for how long it stopped sampling. A zeroed one is empty. */
#pragma once

#include "common/base/id_map.h"
#include "common/perf_event/parse.h"

struct perf_gaps {
    uint64_t lost_in_rings, lost_by_hardware, lost_as_read;
    uint64_t throttle_count, throttled_ns;
    struct id_map streams;         /* to an index plus 1 */
    u64_vector throttled_since_ns; /* or 0 */
};

void perf_gaps_deinit(struct perf_gaps *gaps);

/* Of lost records or samples. Returns how many it says that a ring has just lost. */
uint64_t perf_gaps_on_lost(struct perf_gaps *gaps, const struct ring_record *record);
/* Of either end of a throttling. */
void perf_gaps_on_throttle(struct perf_gaps *gaps, const struct ring_record *record);

uint64_t perf_gaps_lost_samples(const struct perf_gaps *gaps);
