/* How the relay's records reach the recorder. */
#pragma once

#include "record/bpf/relay_protocol.h"
#include "record/bpf/roster.bpf.h"

#include <asm-generic/errno-base.h>

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct relay_state);
} relay_state SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} relayed SEC(".maps");

/* A full ring tells of its losses by itself. */
static __always_inline void relay(void *context, const void *record, __u64 size)
{
    struct relay_state *state = only_entry(&relay_state);
    if (!state || !state->is_telling)
        return;
    const long result =
        bpf_perf_event_output(context, &relayed, BPF_F_CURRENT_CPU, (void *)record, size);
    if (result && result != -ENOSPC)
        __sync_fetch_and_add(&state->undelivered_count, 1);
}
