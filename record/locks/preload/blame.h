/*
 * A holder's blame is the time that others waited while it held the lock. With N waiters, the time
 * waited so far is N * now + (the ends of all waits - their starts). A queue keeps N and that sum
 * in one word, so a waiter joins or leaves with one atomic addition, and a holder takes the
 * difference between acquiring and releasing. Time in which the lock was free is nobody's blame.
 *
 * Locks share queues by hash. While one is contended, another with the same hash gets no blame.
 */
#pragma once

#include "record/locks/preload/state.h"

#define WAITER_BITS 16

INLINE struct queue *queue_of(uint64_t key)
{
    return &process.queues[key_index(key, QUEUE_BITS)];
}

/* True also when the waiters are another lock's. */
INLINE bool queue_is_busy(uint64_t key)
{
    return (uint16_t)LOAD(queue_of(key)->state) != 0;
}

INLINE bool queue_has_waiters_of(uint64_t key)
{
    return queue_is_busy(key) && LOAD(queue_of(key)->key) == key;
}

/* False if the queue is another lock's; there is then nothing to leave. */
bool queue_join(uint64_t key, uint64_t now_ns);
void queue_leave(uint64_t key, uint64_t now_ns);
/* The time waited in the last span_ns, at whose start the queue had this state. */
uint64_t queue_waited_since(uint64_t key, uint64_t old_state, uint64_t span_ns, uint64_t now_ns);
/* The time waited since the last call, which is then settled. */
uint64_t queue_settle(uint64_t key, uint64_t now_ns);
