#include "record/locks/preload/waits.h"

#include "record/locks/preload/blame.h"
#include "record/locks/preload/page.h"
#include "record/runtime/preload/stacks.h"

#include <errno.h>

static bool has_holder(uint64_t key)
{
    const enum lock_kind kind = KEY_KIND(key);
    return kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_SPINLOCK ||
           kind == KIND_CRITICAL;
}

static struct signaller *signaller_of(uint64_t key)
{
    return &process.signallers[key_index(key, QUEUE_BITS)];
}

struct wait wait_begin(struct call call)
{
    struct wait wait = {.call = call};
    struct shared_slot *slot = thread_slot();
    if (!slot || !function_in(LOAD(shared_header()->wanted), call.function))
        return wait;
    slot->calls[call.function]++;
    wait.start_ns = system_now_ns();
    if (has_holder(call.key))
        wait.queued = queue_join(call.key, wait.start_ns);
    else if (call.key && LOAD(signaller_of(call.key)->key) != call.key)
        STORE(signaller_of(call.key)->key, call.key);
    wait.known_stack = stack_capture(&self.runtime, call.site, wait.start_ns);

    slot->open = (struct open_wait){0, call.key, call.function, wait.known_stack};
    STORE_RELEASE(slot->open.start_ns, wait.start_ns);
    return wait;
}

static uint32_t waker_of(const struct wait *wait)
{
    const uint64_t key = wait->call.key;
    if (wait->queued)
        return LOAD(queue_of(key)->releaser_tid);
    return key && LOAD(signaller_of(key)->key) == key ? LOAD(signaller_of(key)->tid) : 0;
}

void wait_end(const struct wait *wait, enum wait_outcome outcome)
{
    if (!wait->start_ns)
        return;
    const uint64_t now_ns = system_now_ns();
    const uint32_t waker_tid = outcome == WAIT_SUCCEEDED ? waker_of(wait) : 0;
    if (wait->queued)
        queue_leave(wait->call.key, now_ns);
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
                            .waker_tid = waker_tid,
                            .stack = stack_in_page(&self.runtime, wait->known_stack, &page->stacks),
                            .function = (uint8_t)wait->call.function,
                        });
    page_leave(slot);
}

enum wait_outcome wait_outcome_of(int error)
{
    if (error == 0 || error == EOWNERDEAD)
        return WAIT_SUCCEEDED;
    return error == ETIMEDOUT || error == EINTR ? WAIT_GAVE_UP : WAIT_REFUSED;
}

void note_signal(struct call call)
{
    struct shared_slot *slot = thread_slot();
    if (!slot)
        return;
    slot->calls[call.function]++;
    struct signaller *signaller = signaller_of(call.key);
    if (LOAD(signaller->key) == call.key && LOAD(signaller->tid) != self.runtime.tid)
        STORE(signaller->tid, self.runtime.tid);
}
