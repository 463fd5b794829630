#include "record/locks/trace/carry.h"

static void carry_site(struct tracker *tracker, struct wait_site *site)
{
    site->stack = tracker_carry_stack(tracker, site->stack);
    site->manner.kernel_stack = tracker_carry_stack(tracker, site->manner.kernel_stack);
}

static void carry_waker(struct tracker *tracker, struct waker *waker)
{
    waker->thread = tracker_carry_thread(tracker, waker->thread);
    waker->stack = tracker_carry_stack(tracker, waker->stack);
}

void thread_carry_ids(struct traced_thread *thread, struct tracker *tracker)
{
    thread->task.thread = tracker_carry_thread(tracker, thread->task.thread);
    if (thread->wait.phase == PHASE_NONE)
        thread->wait = (struct pending_wait){0};
    carry_site(tracker, &thread->wait.site);
    carry_site(tracker, &thread->next_site);
    carry_waker(tracker, &thread->wait.waker);
    carry_waker(tracker, &thread->early_waker);
    for (struct futex_use *use = thread->uses; use < thread->uses + USES_PER_THREAD; use++) {
        use->wait_stack = tracker_carry_stack(tracker, use->wait_stack);
        use->release_stack = tracker_carry_stack(tracker, use->release_stack);
    }
}

void wait_restart(struct pending_wait *wait, uint64_t time_ns)
{
    wait->earlier_ns += elapsed_ns(wait->start_ns, time_ns);
    wait->start_ns = time_ns;
    wait->retried_ns = wait->asleep_ns = wait->runqueue_ns = 0;
    wait->unseen_ns = wait->unblamed_ns = 0;
    wait->site.timeout_ns = 0; /* what is left of it is not known */
}

void thread_show_sleep(const struct traced_thread *thread, uint64_t time_ns,
                       struct wait_observer observer)
{
    const struct pending_wait *wait = &thread->wait;
    const uint64_t length_ns = wait->earlier_ns + elapsed_ns(wait->start_ns, time_ns);
    if (thread->state != THREAD_ASLEEP || wait->doubted || thread->exited)
        return;
    const struct ledger_wait sleep = {.reason = wait->site.reason,
                                      .lock = wait->site.lock,
                                      .thread = thread->task.thread,
                                      .stack = wait->site.stack,
                                      .waker.kind =
                                          wait->site.awaits_disk ? WAKER_DISK : WAKER_UNKNOWN};
    observer.observe(observer.context, &sleep, 0, length_ns);
}
