#include "record/locks/trace/releases.h"

/* A release visits each sleeper. With many of them, only one release in this time each does. */
#define BLAME_PACE_NS (4 * NS_PER_US)
#define FEW_SLEEPERS 16

/*
 * Each sleeper blames this holder for its sleep since the last release. Where the holder is known
 * to have got the lock later than that, the lock was waiting for a CPU, and nobody is to blame.
 */
static void collect_blame(struct pending_release *release, struct futex_word *word,
                          uint64_t acquired_ns, uint64_t time_ns)
{
    if (word->sleeper_count > FEW_SLEEPERS &&
        elapsed_ns(word->blamed_ns, time_ns) < word->sleeper_count * BLAME_PACE_NS)
        return;
    word->blamed_ns = time_ns;
    for (struct traced_thread *sleeper = LIST_FIRST(&word->sleepers); sleeper;
         sleeper = LIST_NEXT(sleeper, link)) {
        const uint64_t blame_ns = elapsed_ns(MAX(sleeper->blamed_until_ns, acquired_ns), time_ns);
        sleeper->blamed_until_ns = time_ns;
        if (blame_ns)
            vector_push(&release->owed, (struct owed_blame){sleeper->task.thread,
                                                            sleeper->wait.site.stack, blame_ns});
    }
}

/* Whoever has waited for a mutex marks it as contended, so its own unlock is always a wake. */
void release_begin(const struct machine_sink *sink, const struct machine_tables *tables,
                   struct traced_thread *thread, uint64_t address, uint64_t time_ns)
{
    struct futex_use *use = thread_find_use(thread, address);
    uint64_t acquired_ns = 0;
    if (use) {
        acquired_ns = use->acquired_ns;
        use->acquired_ns = 0;
    }
    thread->release.address = address;
    struct futex_word *word = tables_find_word(tables, thread->task.pid, address);
    if (!word || !word->identified ||
        (word->site.reason != WAIT_LOCK && word->site.reason != WAIT_COND))
        return;
    if (word->site.lock.kind != LOCK_MUTEX)
        acquired_ns = 0;
    /* A holder that did not wait has had the mutex at least since someone fell asleep on it. */
    const uint64_t held_since_ns =
        acquired_ns || !word->sleeper_count ? acquired_ns : word->held_since_ns;
    word->held_since_ns = 0;
    if (held_since_ns && word->site.lock.kind == LOCK_MUTEX)
        sink->hold(sink->context, word->site.lock, thread->task.thread,
                   elapsed_ns(held_since_ns, time_ns));
    thread->release.lock = word->site.lock;
    collect_blame(&thread->release, word, acquired_ns, time_ns);
}

void release_end(const struct machine_sink *sink, struct traced_thread *thread)
{
    struct pending_release *release = &thread->release;
    if (release->address && (release->stack || release->owed.count)) {
        /* A wake that found nobody asleep has no stack. The last one that did will do. */
        struct futex_use *use = thread_use(thread, release->address);
        if (release->stack)
            use->release_stack = release->stack;
        VECTOR_EACH (owed, &release->owed)
            sink->blame(sink->context, &(struct ledger_blame){release->lock, owed->waiting_thread,
                                                              owed->waiter_stack,
                                                              use->release_stack, owed->blame_ns});
    }
    release->address = release->stack = 0;
    release->owed.count = 0;
}

uint64_t release_unblamed_ns(const struct traced_thread *sleeper, const struct traced_thread *waker,
                             uint64_t time_ns)
{
    if (!sleeper->sleeps_on)
        return elapsed_ns(sleeper->since_ns, time_ns);
    const bool shared = waker && waker->task.pid != sleeper->task.pid && waker->release.address;
    return shared ? elapsed_ns(sleeper->blamed_until_ns, time_ns) : 0;
}

void release_blame_waker(const struct machine_sink *sink, struct traced_thread *thread)
{
    struct pending_wait *wait = &thread->wait;
    if (wait->unblamed_ns && wait->site.lock.address && wait->waker.kind == WAKER_THREAD)
        sink->blame(sink->context,
                    &(struct ledger_blame){wait->site.lock, thread->task.thread, wait->site.stack,
                                           wait->waker.stack, wait->unblamed_ns});
    wait->unblamed_ns = 0;
}
