#include "common/import/perf/gaps.h"

#include "common/base/cursor.h"

#define MISC_DROPPED_BY_FILTER (1 << 15)

void perf_gaps_deinit(struct perf_gaps *gaps)
{
    id_map_deinit(&gaps->streams);
    vector_deinit(&gaps->throttled_since_ns);
}

uint64_t perf_gaps_on_lost(struct perf_gaps *gaps, const struct ring_record *record)
{
    uint64_t count = 0;
    if (!parse_lost(record, &count) || record->misc & MISC_DROPPED_BY_FILTER)
        return 0;
    if (record->type == PERF_RECORD_LOST) {
        gaps->lost_in_rings += count;
        return count;
    }
    *(record->clock_ns ? &gaps->lost_by_hardware : &gaps->lost_as_read) += count;
    return 0;
}

/* At its end perf reads each event's losses, and adds them without a time. They are the rings'. */
uint64_t perf_gaps_lost_samples(const struct perf_gaps *gaps)
{
    return gaps->lost_by_hardware + MAX(gaps->lost_in_rings, gaps->lost_as_read);
}

void perf_gaps_on_throttle(struct perf_gaps *gaps, const struct ring_record *record)
{
    struct cursor cursor = cursor_over(record->body);
    const uint64_t clock_ns = cursor_u64(&cursor);
    cursor_u64(&cursor); /* the event that was opened; the next is the one that was inherited */
    const uint32_t number = id_map_intern(&gaps->streams, cursor_u64(&cursor),
                                          (uint32_t)gaps->throttled_since_ns.count + 1);
    vector_resize(&gaps->throttled_since_ns, gaps->streams.count);
    uint64_t *since_ns = &gaps->throttled_since_ns.items[number - 1];
    if (*since_ns && clock_ns > *since_ns)
        gaps->throttled_ns += MIN(clock_ns - *since_ns, LONGEST_THROTTLE_NS);
    *since_ns = record->type == PERF_RECORD_THROTTLE ? clock_ns : 0;
    gaps->throttle_count += record->type == PERF_RECORD_THROTTLE;
}
