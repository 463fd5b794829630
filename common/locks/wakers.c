#include "common/locks/wakers.h"

#include "common/profile/passes.h"

static const struct waker unknown_waker = {.name = ""};

static struct waker translate(const struct input *input, struct waker waker)
{
    if (waker.kind >= WAKER_KIND_COUNT)
        return unknown_waker;
    const bool is_thread = waker.kind == WAKER_THREAD;
    waker.thread = is_thread ? input_thread(input, waker.thread) : 0;
    waker.stack = is_thread && waker.stack ? input_stack(input, waker.stack) : STACK_EMPTY;
    return waker;
}

/* Where no waker is stated, it is whoever last released the lock. */
void wakers_of_single(waker_shares *shares, const struct input *input, const struct long_wait *wait)
{
    struct waker waker = wait->waker;
    if (waker.kind == WAKER_UNKNOWN && wait->wakes.count && !wait->open) {
        const struct wake *last = &wait->wakes.items[wait->wakes.count - 1];
        if (last->thread || last->stack)
            waker = (struct waker){WAKER_THREAD, last->thread, last->stack, .name = ""};
    }
    shares->count = 0;
    vector_push(shares, (struct waker_share){translate(input, waker), 1, wait->times.wait_ns});
}

void wakers_of_tally(waker_shares *shares, const struct input *input,
                     const struct wait_tally *tally)
{
    struct waker_share rest = {unknown_waker, tally->count, tally->times.wait_ns};
    shares->count = 0;
    for (size_t i = 0; i < tally->wakers.count; i++) {
        const struct waker_share *stored = &tally->wakers.items[i];
        const struct waker_share share = {translate(input, stored->waker),
                                          MIN(stored->count, rest.count),
                                          MIN(stored->wait_ns, rest.wait_ns)};
        rest.count -= share.count;
        rest.wait_ns -= share.wait_ns;
        vector_push(shares, share);
    }
    if (rest.wait_ns)
        vector_push(shares, rest);
}

const char *waker_kind_name(enum waker_kind kind)
{
    static const char *const names[WAKER_KIND_COUNT] = {
        [WAKER_UNKNOWN] = "unknown", [WAKER_THREAD] = "thread", [WAKER_PROCESS] = "process",
        [WAKER_TIMER] = "timer",     [WAKER_DISK] = "disk",     [WAKER_NETWORK] = "network",
        [WAKER_KERNEL] = "kernel",   [WAKER_NONE] = "none",
    };
    return names[kind];
}
