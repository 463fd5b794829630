#include "record/locks/preload/waits.h"

#include "record/locks/preload/blame.h"
#include "record/locks/preload/lives.h"
#include "record/locks/preload/page.h"
#include "record/runtime/preload/stacks.h"

#include <errno.h>

static bool has_holder(uint64_t key)
{
    const enum lock_kind kind = KEY_KIND(key);
    return kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_SPINLOCK ||
           kind == KIND_CRITICAL;
}

static bool has_signaller(uint64_t key)
{
    return KEY_KIND(key) == LOCK_COND || KEY_KIND(key) == LOCK_SEMAPHORE;
}

static struct signaller *signaller_of(uint64_t key)
{
    return &process.signallers[key_index(key, QUEUE_BITS)];
}

void wait_begin(struct wait *wait)
{
    const struct call *call = &wait->call;
    struct shared_slot *slot = thread_slot();
    if (!slot || !function_in(LOAD(shared_header()->wanted), call->function))
        return;
    slot->calls[call->function]++;
    wait->start_ns = system_now_ns();
    if (has_holder(call->key)) {
        wait->queued = queue_join(call->key, wait->start_ns);
    } else if (has_signaller(call->key)) {
        wait->signal_serial = LOAD(signaller_of(call->key)->serial);
        __atomic_fetch_add(&signaller_of(call->key)->waiters, 1, __ATOMIC_RELAXED);
    }
    wait->life = call->key ? life_await(call->key) : 0;
    wait->known_stack = stack_capture(&self.runtime, call->site, wait->start_ns);

    slot->open =
        (struct open_wait){0, call->key, (uint16_t)call->function, wait->life, wait->known_stack};
    self.is_queued = wait->queued;
    STORE_RELEASE(slot->open.start_ns, wait->start_ns);
}

static struct shared_waker waker_of(const struct wait *wait)
{
    const uint64_t key = wait->call.key;
    if (wait->queued)
        return (struct shared_waker){LOAD(queue_of(key)->releaser_tid)};
    if (!has_signaller(key))
        return (struct shared_waker){wait->joined_tid};
    const struct signaller *signaller = signaller_of(key);
    if (LOAD_ACQUIRE(signaller->serial) == wait->signal_serial || LOAD(signaller->key) != key)
        return (struct shared_waker){0};
    return (struct shared_waker){LOAD(signaller->waker.tid), LOAD(signaller->waker.mark)};
}

void wait_end(const struct wait *wait, enum wait_outcome outcome)
{
    if (!wait->start_ns || wait->start_ns == self.abandoned_ns)
        return;
    const uint64_t now_ns = system_now_ns();
    const struct shared_waker waker =
        outcome == WAIT_SUCCEEDED ? waker_of(wait) : (struct shared_waker){0};
    if (wait->queued)
        queue_leave(wait->call.key, now_ns);
    else if (has_signaller(wait->call.key))
        __atomic_fetch_sub(&signaller_of(wait->call.key)->waiters, 1, __ATOMIC_RELAXED);
    struct shared_slot *slot = thread_slot();
    if (!slot || !self.runtime.stack_count) /* a signal handler has forked, and this is the child */
        return;
    STORE(slot->open.start_ns, 0);

    const uint64_t resumed_ns = LOAD(runtime_channel->resumed_ns);
    const uint64_t start_ns = MAX(wait->start_ns, resumed_ns);
    if (outcome == WAIT_REFUSED || start_ns > now_ns)
        return;
    struct shared_page *page = page_enter(slot, wait->call.function);
    if (!page)
        return;
    page_add_wait(page, &(struct shared_long_wait){
                            .key = wait->call.key,
                            .start_ns = start_ns,
                            .wait_ns = now_ns - start_ns,
                            .waker = waker,
                            .life = wait->life,
                            .expired = outcome == WAIT_EXPIRED,
                            .stack = stack_in_page(&self.runtime, wait->known_stack, &page->stacks),
                            .function = (uint8_t)wait->call.function,
                        });
    page_leave(slot);
}

void wait_abandon(void)
{
    if (!thread_is_ready() || !LOAD(known_slot()->open.start_ns))
        return;
    const struct open_wait *open = &known_slot()->open;
    const struct wait wait = {{open->function, open->key},
                              open->start_ns,
                              open->known_stack,
                              .life = open->life,
                              .queued = self.is_queued};
    wait_end(&wait, WAIT_INTERRUPTED);
    self.abandoned_ns = wait.start_ns; /* the jump may stay within the handler */
}

enum wait_outcome wait_outcome_of(int error)
{
    if (error == 0 || error == EOWNERDEAD)
        return WAIT_SUCCEEDED;
    return error == ETIMEDOUT ? WAIT_EXPIRED : error == EINTR ? WAIT_INTERRUPTED : WAIT_REFUSED;
}

/* The page gets the stack too, in case the thread is gone when the waiter's page is read. */
static uint32_t mark_stack(struct shared_slot *slot, uint64_t site)
{
    const uint64_t counting = LOAD(shared_header()->counting);
    if (!counting)
        return 0;
    const uint32_t captured = stack_capture(&self.runtime, site, system_now_ns());
    struct shared_page *page = page_enter(slot, __builtin_ctzll(counting));
    if (!page)
        return 0;
    const struct known_stack *stack = &slot->channel.stacks[captured];
    const uint32_t mark = stack_mark(stack->returns, stack->shape % STACK_IS_WHOLE);
    page_add_signal(page, stack_in_page(&self.runtime, captured, &page->stacks), mark);
    page_leave(slot);
    return mark;
}

void note_signal(struct call call)
{
    struct shared_slot *slot = thread_slot();
    if (!slot)
        return;
    slot->calls[call.function]++;
    struct signaller *signaller = signaller_of(call.key);
    if (!LOAD(signaller->waiters))
        return;
    STORE(signaller->waker.mark, mark_stack(slot, call.site));
    STORE(signaller->waker.tid, self.runtime.tid);
    STORE(signaller->key, call.key);
    STORE_RELEASE(signaller->serial, LOAD(signaller->serial) + 1);
}
