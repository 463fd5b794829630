/*
 * What the library keeps for its process and for each thread. Nothing here allocates, locks or
 * keeps a descriptor, and errno is always left as it was.
 */
#pragma once

#include "common/base/clock.h"
#include "record/preload/real.h"

#define QUEUE_BITS 10
#define ACQUISITION_LIMIT 16

/* The waiters of one contended lock; see blame.h. */
struct queue {
    uint64_t state;
    uint64_t key;
    uint64_t settled;
    uint64_t awaited_since_ns; /* from when the present hold has had waiters */
    uint32_t releaser_tid;
} __attribute__((aligned(64)));

/* The last thread to signal a condition variable or post a semaphore that someone waited for. */
struct signaller {
    uint64_t key;
    uint32_t tid;
};

/* Zeroed in the child of any kind of fork. */
struct process_state {
    _Alignas(LARGEST_PAGE_BYTES) uint32_t pid; /* 0 until a thread has joined */
    bool foreign;
    _Alignas(128) struct queue queues[1 << QUEUE_BITS];
    struct signaller signallers[1 << QUEUE_BITS];
    uint32_t critical_askers[1 << QUEUE_BITS];
};

struct acquisition {
    uint64_t key;
    uint64_t site;
    uint64_t tick_ns; /* the coarse clock, if the hold's blame goes by that; else 0 */
    uint64_t queue_state;
};

struct thread_state {
    uint32_t pid; /* differs from the process's until the thread has joined, and after a fork */
    uint32_t recorded_pid; /* the same, but only for a thread that has a slot */
    uint32_t tid;
    uint32_t mutex_owner;
    struct shared_slot *slot; /* NULL if the thread is not recorded */
    uint64_t held_bits;       /* hold_bit() of each of the slot's holds */

    uint32_t stack_count; /* unwound so far */
    uint64_t page_serial;
    uint64_t next_unwind_ns;
    uint64_t random;
    struct acquisition acquisitions[ACQUISITION_LIMIT]; /* see tail_calls.h */
    uint64_t tail_verdicts[ACQUISITION_LIMIT];
};

extern INTERNAL struct shared_header *shared;
extern INTERNAL uint64_t clock_cost_ns;
extern INTERNAL struct process_state process;
extern INTERNAL THREAD_LOCAL struct thread_state self;

struct shared_slot *thread_join(void);

/* The calling thread's slot, or NULL. */
INLINE struct shared_slot *thread_slot(void)
{
    return LIKELY(self.pid == LOAD(process.pid)) ? self.slot : thread_join();
}

/* If true, self.slot is valid and the real functions have been looked up. */
INLINE bool thread_is_ready(void)
{
    return self.recorded_pid == LOAD(process.pid);
}

/* One call of a wrapped function. */
struct call {
    enum standard_function_id function;
    uint64_t key;
    uint64_t site;
};

#define CALL_SITE ((uintptr_t)__builtin_return_address(0))
#define THIS_CALL(name, lock, kind) ((struct call){CALL_##name, LOCK_KEY(lock, kind), CALL_SITE})

INLINE bool function_in(uint64_t set, enum standard_function_id function)
{
    return set >> function & 1;
}

INLINE size_t key_index(uint64_t key, uint32_t bits)
{
    return (uint32_t)key * UINT32_C(0x9e3779b1) >> (32 - bits);
}
