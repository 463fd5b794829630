/* Sums the part of each CPU's hardware counters that those on the roster caused. */
#pragma once

#include "record/bpf/roster.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, COUNTED_CPU_LIMIT *COUNTER_LIMIT);
    __type(key, __u32);
    __type(value, __u32);
} counters SEC(".maps");

struct roster_counts counts;

static __always_inline void read_counters(struct cpu_counts *here, __u32 cpu)
{
    for (__u32 slot = 0; slot < COUNTER_LIMIT && slot < counts.slot_count; slot++) {
        struct bpf_perf_event_value now;
        if (bpf_perf_event_read_value(&counters, cpu * COUNTER_LIMIT + slot, &now, sizeof(now)))
            continue;
        if (here->runs_target)
            here->sums[slot] += now.counter - here->latest[slot];
        here->latest[slot] = now.counter;
    }
}

/* Says who has this CPU from now on. A sample's interrupt may come in the middle of it. */
static __always_inline void count_from_now(bool runs_target)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    if (!counts.slot_count || cpu >= COUNTED_CPU_LIMIT)
        return;
    struct cpu_counts *here = &counts.of_cpu[cpu];
    if (here->busy)
        return;
    here->busy = true;
    barrier();
    if (here->runs_target || runs_target)
        read_counters(here, cpu);
    here->runs_target = runs_target;
    barrier();
    here->busy = false;
}
