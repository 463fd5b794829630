/*
 * What a simulated kernel puts into its samples beyond the real one's. The linker sends the calls
 * of parse_sample() here.
 */
#include "tests/kernel/simulated.h"

#include <stdlib.h>

__typeof__(parse_sample) __real_parse_sample, __wrap_parse_sample;

/* With $KPROF_SIMULATED_GUEST, the targets spend every other 16 ms in a virtual machine. */
static bool is_in_guest(const struct ring_record *record)
{
    return getenv("KPROF_SIMULATED_GUEST") && record->clock_ns >> 24 & 1;
}

/* The registers of a Zen 4, for a branch and a load by turns. Good until the next call. */
static struct bytes ibs_registers(uint64_t ip)
{
    static uint64_t count;
    static struct __attribute__((packed)) {
        uint32_t capabilities;
        uint64_t control, ip, outcome, fabric, cache, data_address, physical_address;
    } raw;
    const bool is_branch = ++count % 2, is_mispredicted = count % 8 == 1;
    raw = (__typeof__(raw)){.capabilities = 0xbff, .ip = ip};
    if (is_branch) {
        raw.outcome = UINT64_C(1) << 37 | (uint64_t)is_mispredicted << 36;
    } else {
        raw.fabric = 3;
        raw.cache = 1 | 1 << 7 | 1 << 17 | 1 << 20 | (uint64_t)SIMULATED_LATENCY_CYCLES << 32;
        raw.data_address = SIMULATED_DATA_ADDRESS;
    }
    return (struct bytes){(const uint8_t *)&raw, sizeof(raw)};
}

bool __wrap_parse_sample(const struct ring_record *record, const struct perf_event_attr *attr,
                         struct perf_sample *sample)
{
    if (is_in_guest(record) ? attr->exclude_guest : attr->exclude_host)
        return false;
    struct ring_record changed = *record;
    if (is_in_guest(record))
        changed.misc = PERF_RECORD_MISC_GUEST_KERNEL;
    const bool parsed = __real_parse_sample(&changed, attr, sample);
    if (attr->type == SIMULATED_IBS_TYPE && attr->sample_type & PERF_SAMPLE_RAW)
        sample->raw = ibs_registers(record->ip);
    return parsed;
}
