/* The part of the heap's channel that belongs to --heap-guard: settings, counts and errors. */
#pragma once

#include "common/format/guard_kinds.h"
#include "record/runtime/preload/channel.h"

#define GUARD_REPORT_LIMIT 64

/* Which edge of a block touches its guard. Only there is an overrun caught in the act. */
enum guard_side {
    GUARD_BOTH_SIDES,
    GUARD_END,
    GUARD_START,
    GUARD_UNALIGNED, /* its very last byte, at the price of an alignment that was not asked for */
};

/* Innermost first. `shape` is the number of addresses, and perhaps STACK_IS_WHOLE. */
struct guard_stack {
    uint64_t shape;
    uint64_t returns[STACK_DEPTH_LIMIT];
};

/*
 * A thread takes an entry whose `state` is 0, fills it, and sets that to a key and a count of 1.
 * Whoever meets the same error adds to the count. krecord copies the entry and then zeroes `state`.
 */
#define REPORT_COUNT_MASK ((UINT64_C(1) << 24) - 1)
#define REPORT_BEING_WRITTEN (REPORT_COUNT_MASK + 1)

struct guard_finding {
    uint64_t size_bytes;
    int64_t offset_bytes;
    uint8_t kind;   /* an enum memory_error_kind */
    uint8_t access; /* an enum memory_access */
    uint8_t moment; /* an enum error_moment */
};

struct guard_report {
    uint64_t clock_ns;
    uint32_t pid, tid;
    struct guard_finding finding;
    struct guard_stack access, allocation, release;
};

struct guard_counts {
    uint64_t allocations, guarded, without_room, too_large, lost_errors;
    uint64_t processes_without_pool, processes_bypassing;
};

struct guard_shared {
    enum guard_mode mode;
    enum guard_side side;
    uint32_t place_count; /* that a process may have */

    /* Written by the target. */
    _Alignas(128) struct guard_counts counts;
    uint64_t states[GUARD_REPORT_LIMIT];
    struct guard_report reports[GUARD_REPORT_LIMIT];
};

#define GUARD_COUNT(shared, member, more) \
    __atomic_fetch_add(&(shared)->counts.member, (more), __ATOMIC_RELAXED)
