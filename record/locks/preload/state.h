/* What the library keeps of locks, for its process and for each thread. */
#pragma once

#include "record/locks/preload/real.h"
#include "record/runtime/preload/runtime.h"

#define QUEUE_BITS 10
#define LIFE_BITS 12
#define ACQUISITION_LIMIT 16

/* The waiters of one contended lock; see blame.h. */
struct queue {
    uint64_t state;
    uint64_t key;
    uint64_t settled;
    uint64_t awaited_since_ns; /* from when the present hold has had waiters */
    uint32_t releaser_tid;
} __attribute__((aligned(64)));

/* The latest signal or post, of those that were awaited and whose keys have one hash. */
struct signaller {
    uint64_t key;
    uint32_t serial;
    uint32_t waiters;
    struct shared_waker waker;
};

/* A lock that was waited for; see lives.h. */
struct lock_life {
    uint64_t key;
    uint16_t life;
    bool awaited; /* in this life */
};

/* Zeroed in the child of any kind of fork. */
struct process_state {
    _Alignas(LARGEST_PAGE_BYTES) struct queue queues[1 << QUEUE_BITS];
    struct signaller signallers[1 << QUEUE_BITS];
    uint32_t critical_askers[1 << QUEUE_BITS];
    struct lock_life lives[1 << LIFE_BITS];
    uint16_t last_life;
};

struct acquisition {
    uint64_t key;
    uint64_t site;
    uint64_t tick_ns; /* the coarse clock, if the hold's blame goes by that; else 0 */
    uint64_t queue_state;
};

struct thread_state {
    struct runtime_thread runtime;
    uint32_t mutex_owner;
    uint64_t held_bits; /* hold_bit() of each of the slot's holds */
    uint64_t random;
    uint64_t abandoned_ns; /* the start of the last wait that was jumped out of */
    bool is_queued;        /* in its open wait */
    struct acquisition acquisitions[ACQUISITION_LIMIT]; /* see tail_calls.h */
    uint64_t tail_verdicts[ACQUISITION_LIMIT];
};

extern INTERNAL uint64_t clock_cost_ns;
extern INTERNAL struct process_state process;
extern INTERNAL THREAD_LOCAL struct thread_state self;

/* For a thread that has a slot. */
INLINE const struct shared_header *shared_header(void)
{
    return (const struct shared_header *)runtime_channel;
}

/* The calling thread's slot, or NULL. */
INLINE struct shared_slot *thread_slot(void)
{
    return (struct shared_slot *)runtime_slot(&self.runtime);
}

/* The same, where it is known to have one. */
INLINE struct shared_slot *known_slot(void)
{
    return (struct shared_slot *)self.runtime.slot;
}

/* If true, the thread has a slot and the real functions have been looked up. */
INLINE bool thread_is_ready(void)
{
    return runtime_is_ready(&self.runtime);
}

/* One call of a wrapped function. */
struct call {
    enum standard_function_id function;
    uint64_t key;
    uint64_t site;
};

#define THIS_CALL(name, lock, kind) ((struct call){CALL_##name, LOCK_KEY(lock, kind), CALL_SITE})

INLINE bool function_in(uint64_t set, enum standard_function_id function)
{
    return set >> function & 1;
}

INLINE size_t key_index(uint64_t key, uint32_t bits)
{
    return (uint32_t)key * UINT32_C(0x9e3779b1) >> (32 - bits);
}
