/* Whether guards are on, and what a thread keeps for them. */
#pragma once

#include "record/heap/preload/guard_pool.h"
#include "record/heap/preload/state.h"

enum guard_phase {
    GUARDS_UNDECIDED, /* until the library's constructor has run */
    GUARDS_UNWANTED,
    GUARDS_SAMPLE,
    GUARDS_ALL,
};

struct guard_thread {
    int64_t until_due;    /* allocations */
    int64_t interval;     /* what that last began at, if they are to be counted */
    uint64_t last_cpu_ns; /* when it last sampled */
    uintptr_t retried_address;
    bool is_inspecting; /* so a fault is our own */
};

extern INTERNAL enum guard_phase guard_phase;
extern INTERNAL THREAD_LOCAL struct guard_thread guard_self;

INLINE bool guards_are_on(void)
{
    return LOAD_ACQUIRE(guard_phase) >= GUARDS_SAMPLE;
}

INLINE bool guards_take_all(void)
{
    return LOAD(guard_phase) == GUARDS_ALL;
}

/* While they are on. */
INLINE struct guard_shared *guard_shared(void)
{
    return &heap_header()->guard;
}
