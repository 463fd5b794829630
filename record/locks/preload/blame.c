#include "record/locks/preload/blame.h"

/* In the high bits of a word, where it wraps as the state does. */
static uint64_t time_waited(uint64_t state, uint64_t now_ns)
{
    const uint64_t waiters = (uint16_t)state;
    return state - waiters + (waiters * now_ns << WAITER_BITS);
}

bool queue_join(uint64_t key, uint64_t now_ns)
{
    struct queue *queue = queue_of(key);
    const uint64_t state = LOAD(queue->state);
    if ((uint16_t)state == 0) {
        STORE(queue->key, key);
        STORE(queue->releaser_tid, 0);
        STORE(queue->settled, state);
        STORE(queue->awaited_since_ns, now_ns);
    } else if (LOAD(queue->key) != key) {
        return false;
    }
    __atomic_fetch_add(&queue->state, 1 - (now_ns << WAITER_BITS), __ATOMIC_RELEASE);
    return true;
}

void queue_leave(uint64_t key, uint64_t now_ns)
{
    struct queue *queue = queue_of(key);
    if (queue_is_busy(key)) /* not so if a signal handler forked during the wait */
        __atomic_fetch_add(&queue->state, (now_ns << WAITER_BITS) - 1, __ATOMIC_RELAXED);
}

uint64_t queue_waited_since(uint64_t key, uint64_t old_state, uint64_t span_ns, uint64_t now_ns)
{
    const int64_t added = (int64_t)(time_waited(LOAD(queue_of(key)->state), now_ns) -
                                    time_waited(old_state, now_ns - span_ns));
    return added > 0 ? (uint64_t)added >> WAITER_BITS : 0;
}

uint64_t queue_settle(uint64_t key, uint64_t now_ns)
{
    struct queue *queue = queue_of(key);
    const uint64_t waited = time_waited(LOAD_ACQUIRE(queue->state), now_ns);
    uint64_t settled = LOAD(queue->settled);
    /* Negative when another thread read the clock after this one, but got here first. */
    const int64_t added = (int64_t)(waited - settled);
    if (LOAD(queue->key) != key || added <= 0 ||
        !__atomic_compare_exchange_n(&queue->settled, &settled, waited, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return 0;
    return (uint64_t)added >> WAITER_BITS;
}
