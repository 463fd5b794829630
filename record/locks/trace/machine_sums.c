/* Threads that sum their short stays. Their accounts stand still until the sums come. */
#include "record/locks/trace/machine_private.h"

#include "record/locks/trace/endings.h"
#include "record/locks/trace/spans.h"

void machine_await_sums(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        uint32_t batch)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    wait_end_if_returned(machine, thread);
    thread->wait.phase = PHASE_NONE;
    span_extend(thread, time_ns);
    thread->batch = batch;
}

uint32_t machine_awaited_batch(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    return thread ? thread->batch : 0;
}

bool machine_awaits_sums_from_before(const struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads)
        if ((*each)->batch && (*each)->span.to_ns < time_ns)
            return true;
    return false;
}

static struct ledger_wait wait_of_sum(struct task task, const struct stay_sum *sum)
{
    const struct wait_site site = sum->preempted ? site_of_preemption(sum->site) : sum->site;
    struct ledger_wait wait = wait_at(task, &site);
    wait.times.wait_ns = sum->lengths.longest_ns; /* for judging a timeout */
    ending_conclude(&(struct pending_wait){PHASE_OFF_CPU, .slept = !sum->preempted,
                                           .timed_out = sum->timed_out, .waker = sum->waker},
                    &site, &wait);
    wait.times =
        (struct wait_times){sum->lengths.total_ns, 0, MIN(sum->runqueue_ns, sum->lengths.total_ns)};
    return wait;
}

/* Returns the time of its stays. */
static uint64_t add_sum(const struct machine_sink *sink, struct traced_thread *thread,
                        const struct stay_sum *sum)
{
    const struct ledger_wait wait = wait_of_sum(thread->task, sum);
    sink->waits(sink->context, &wait, &sum->lengths);
    if (wait.lock.address && wait.waker.kind == WAKER_THREAD)
        sink->blame(sink->context,
                    &(struct ledger_blame){wait.lock, wait.thread, wait.stack, wait.waker.stack,
                                           wait.times.wait_ns - wait.times.runqueue_ns});
    thread->span.switches += sum->lengths.count;
    thread->span.preemptions += sum->preempted ? sum->lengths.count : 0;
    return sum->lengths.total_ns;
}

void machine_add_sums(struct wait_machine *machine, struct task task, const struct stay_sums *sums)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread || !thread->batch)
        return;
    thread->batch = 0;
    thread->early_waking_ns = 0;
    if (!sums->count)
        return;
    uint64_t off_cpu_ns = 0;
    for (size_t i = 0; i < sums->count; i++)
        off_cpu_ns += add_sum(&machine->sink, thread, &sums->items[i]);
    thread->span.to_ns += MIN(off_cpu_ns, elapsed_ns(thread->span.to_ns, sums->until_ns));
    span_extend(thread, sums->until_ns);
    thread->span.migrations +=
        sums->migrations + (thread->cpu && thread->cpu != sums->first_cpu + 1);
    thread->cpu = sums->last_cpu + 1;
    thread->has_run = true;
}
