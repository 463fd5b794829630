/*
 * Counting acquisitions and releases. The inline parts are all that an uncontended lock pays for;
 * the rest runs when a hold is timed, or when others are waiting.
 *
 * In each page a lock's first holds are all timed. Later ones are timed at random, ever more
 * rarely, and each stands for those passed over. That would miss the rare long hold, such as a
 * preempted one, so the part of a hold during which others wait is not left to chance.
 */
#pragma once

#include "record/locks/preload/blame.h"
#include "record/locks/preload/page.h"
#include "record/locks/preload/tail_calls.h"

/* What is learnt before the lock is given up, to be booked after it. */
struct release {
    uint64_t now_ns; /* 0 if there is nothing to book */
    uint64_t hold_ns;
    uint64_t blame_ns;
    uint32_t weight; /* 0 if the hold was not timed */
};

INLINE uint64_t hold_bit(uint64_t key)
{
    return UINT64_C(1) << key_index(key, USE_BITS) % 64;
}

/* Counts an acquisition, and the call too unless wait_begin() has. */
void note_acquired_slowly(enum standard_function_id function, uint64_t key, uint64_t site,
                          bool count_the_call);

/* For a thread that is ready. False if it is left to note_acquired_slowly(). */
INLINE bool note_acquired_quickly(enum standard_function_id function, uint64_t key, uint64_t site)
{
    if (UNLIKELY(queue_is_busy(key) || !function_in(shared_header()->counting, function)))
        return false;
    struct shared_slot *slot = known_slot();
    runtime_enter_quickly(&slot->channel);
    struct shared_use *use =
        &slot->pages[runtime_page(&slot->channel)].uses[key_index(key, USE_BITS)];
    if (UNLIKELY(use->key != key || use->until_timed <= 1)) {
        runtime_leave_quickly(&slot->channel);
        return false;
    }
    *latest_acquisition(key) = (struct acquisition){key, site};
    use->until_timed--;
    use->acquisitions++;
    slot->calls[function]++;
    runtime_leave_quickly(&slot->channel);
    return true;
}

INLINE void note_acquired(struct call call)
{
    if (UNLIKELY(!thread_is_ready() || !note_acquired_quickly(call.function, call.key, call.site)))
        note_acquired_slowly(call.function, call.key, call.site, true);
}

/* Counts a call that neither acquired nor waited. */
void note_call(enum standard_function_id function);

/* Counts the call and is true, unless the release needs release_begin() and release_end(). */
INLINE bool note_released_quickly(enum standard_function_id function, uint64_t key)
{
    if (UNLIKELY(!thread_is_ready()) || UNLIKELY(self.held_bits & hold_bit(key)) ||
        UNLIKELY(queue_is_busy(key)))
        return false;
    known_slot()->calls[function]++;
    return true;
}

struct release release_begin(uint64_t key);
void release_end(const struct release *release, uint64_t key, uint64_t site);
/* The thread has the lock, again or for the first time. With a weight, the hold is timed. */
void hold_begin(uint64_t key, uint32_t weight);
