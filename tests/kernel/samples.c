/*
 * What a simulated kernel puts into its samples beyond the real one's. The linker sends the calls
 * of parse_sample() here.
 */
#include "common/perf_event/parse.h"

#include <stdlib.h>

__typeof__(parse_sample) __real_parse_sample, __wrap_parse_sample;

/* With $KPROF_SIMULATED_GUEST, the targets spend every other 16 ms in a virtual machine. */
static bool is_in_guest(const struct ring_record *record)
{
    return getenv("KPROF_SIMULATED_GUEST") && record->clock_ns >> 24 & 1;
}

bool __wrap_parse_sample(const struct ring_record *record, const struct perf_event_attr *attr,
                         struct perf_sample *sample)
{
    if (is_in_guest(record) ? attr->exclude_guest : attr->exclude_host)
        return false;
    struct ring_record changed = *record;
    if (is_in_guest(record))
        changed.misc = PERF_RECORD_MISC_GUEST_KERNEL;
    return __real_parse_sample(&changed, attr, sample);
}
