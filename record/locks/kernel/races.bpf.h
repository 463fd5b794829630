/*
 * A hot lock is mostly free again before its waiter can fall asleep, and its release then wakes
 * nobody. These lost races come by the million, so a thread gathers them and tells them together.
 * Whatever else it has to tell takes along those that there are.
 */
#pragma once

#include "record/locks/kernel/telling.bpf.h"

#define LONGEST_RACE_NS 0xffff
#define RACE_RETRY_NS (5 * US)
#define LONGEST_GATHERING_NS (10 * MS)

static __always_inline bool is_same_race(const struct kernel_races *races,
                                         const struct kernel_futex_call *call,
                                         struct kernel_path path)
{
    return races->call.address == call->address && races->call.operation == call->operation &&
           races->call.timed == call->timed && races->path.fine == path.fine;
}

/* At the end of a wait that never slept. Returns false if it must be told by itself. */
static __always_inline bool open_race(struct recorded_thread *state, struct kernel_path path)
{
    struct kernel_races *races = &state->event.races;
    struct kernel_futex_call *call = &state->event.call;
    const __u64 now_ns = bpf_ktime_get_ns();
    if (state->event.returned.clock_ns || !call->clock_ns)
        return false;
    if (!races->count && !races->open_end_ns)
        races->first_ns = call->clock_ns;
    else if (!is_same_race(races, call, path))
        return false;
    if (races->open_end_ns ? call->clock_ns - races->open_end_ns >= RACE_RETRY_NS
                           : state->may_be_retrying)
        return false;
    if (!races->open_end_ns)
        races->call = *call;
    races->path = path;
    races->open_end_ns = now_ns;
    call->clock_ns = 0;
    return true;
}

/* At the end of a wake that found nobody. Returns false if that must be told. */
static __always_inline bool close_race(struct recorded_thread *state)
{
    struct kernel_races *races = &state->event.races;
    struct kernel_futex_call *call = &state->event.call;
    const __u64 length_ns = races->open_end_ns - races->call.clock_ns;
    __u64 count = races->count;
    barrier_var(count);
    if (!races->open_end_ns || !call->clock_ns || call->address != races->call.address ||
        length_ns > LONGEST_RACE_NS || count >= KERNEL_RACE_LIMIT ||
        call->clock_ns - races->first_ns > LONGEST_GATHERING_NS)
        return false;
    races->lengths_ns[count] = (__u16)length_ns;
    races->count = count + 1;
    races->held_ns += call->clock_ns - races->open_end_ns;
    races->open_end_ns = call->clock_ns = 0;
    return true;
}
