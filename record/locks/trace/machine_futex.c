/* Futex calls, and the sites of waits. */
#include "record/locks/trace/machine_private.h"

#include "record/locks/trace/endings.h"
#include "record/locks/trace/releases.h"

#include <errno.h>

/* glibc parks a thread at once when its lock is refused, but it may be preempted on the way. */
#define PARKING_NS (100 * NS_PER_MS)
/* The tracepoint sees the kernel's own results, from ERESTARTSYS to ERESTART_RESTARTBLOCK. */
#define FIRST_RESTART_ERROR 512
#define LAST_RESTART_ERROR 516

/* Futex calls. */

static bool continues_wait(const struct wait_machine *machine, struct traced_thread *thread,
                           struct futex_call call, uint64_t time_ns)
{
    const struct pending_wait *wait = &thread->wait;
    return wait->phase == PHASE_RETURNED && wait->call.address == call.address &&
           futex_call_waits(call) &&
           (elapsed_ns(wait->end_ns, time_ns) < RETRY_GAP_NS ||
            wait_site_of(machine, thread).lock.kind == LOCK_MUTEX);
}

/* glibc parks a thread on a word that stays 0. Which command it uses depends on its version. */
static bool is_parking(struct futex_call call)
{
    return (call.command == FUTEX_WAIT || call.command == FUTEX_WAIT_BITSET) && !call.value;
}

/* A thread that is parked still waits for the lock that it was refused. */
static struct futex_call meant_call(struct refused_lock *refused, struct futex_call call,
                                    uint64_t time_ns)
{
    const bool follows = refused->parking_address
                             ? refused->parking_address == call.address
                             : elapsed_ns(refused->time_ns, time_ns) < PARKING_NS;
    if (!refused->call.address || !follows || !is_parking(call)) {
        *refused = (struct refused_lock){0};
        return call;
    }
    refused->parking_address = call.address;
    return refused->call;
}

void machine_futex_enter(struct wait_machine *machine, struct task task, uint64_t time_ns,
                         struct futex_call call)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    call = meant_call(&thread->refused, call, time_ns);
    release_end(&machine->sink, thread);
    thread->next_site = (struct wait_site){0};
    if (continues_wait(machine, thread, call, time_ns)) {
        thread->wait.phase = PHASE_IN_CALL;
        thread->wait.call = call;
        thread->wait.retried_ns = time_ns;
        thread->wait.interrupted = thread->wait.timed_out = false;
        return;
    }
    wait_end_if_returned(machine, thread);
    thread->wait.phase = PHASE_NONE;
    if (futex_call_waits(call))
        thread->wait =
            (struct pending_wait){.phase = PHASE_IN_CALL, .call = call, .start_ns = time_ns};
    else if (call.command != FUTEX_TRYLOCK_PI)
        release_begin(&machine->sink, &machine->tables, thread, call.address, time_ns);
}

void machine_futex_exit(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        int64_t result)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    struct pending_wait *wait = &thread->wait;
    release_end(&machine->sink, thread);
    if (wait->phase != PHASE_IN_CALL)
        return;
    wait->phase = PHASE_RETURNED;
    wait->retried_ns = 0;
    wait->end_ns = time_ns;
    wait->timed_out = result == -ETIMEDOUT;
    wait->interrupted = result <= -FIRST_RESTART_ERROR && result >= -LAST_RESTART_ERROR;
    /* The C library's own probes of the kernel, and mistakes, are no waits. */
    if (result == -EINVAL || result == -ENOSYS || result == -EFAULT) {
        wait->phase = PHASE_NONE;
        return;
    }
    /* The lock would close a cycle, or its owner is gone. */
    if (futex_call_inherits_priority(wait->call) && (result == -EDEADLK || result == -ESRCH)) {
        thread->refused = (struct refused_lock){wait->call, time_ns};
        return;
    }
    if (result == -ETIMEDOUT)
        thread->refused = (struct refused_lock){0};
    const struct wait_site site = wait_site_of(machine, thread);
    const bool acquires = site.reason == WAIT_LOCK && result != -ETIMEDOUT;
    if (site.lock.kind == LOCK_MUTEX)
        thread_use(thread, wait->call.address)->acquired_ns =
            acquires && !wait->interrupted ? time_ns : 0;
    if (!acquires && !wait->interrupted)
        wait_end(machine, thread, false);
}

void machine_on_lost(struct wait_machine *machine)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        wait_end_if_returned(machine, thread);
        if (thread->state == THREAD_RUNNING)
            thread->wait.phase = PHASE_NONE;
        for (size_t index = 0; index < USES_PER_THREAD; index++)
            thread->uses[index].acquired_ns = 0;
    }
}

/* Sites. */

const struct futex_call *machine_current_call(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    return thread && thread->wait.phase == PHASE_IN_CALL ? &thread->wait.call : NULL;
}

struct futex_call machine_meant_call(const struct wait_machine *machine, uint32_t tid,
                                     struct futex_call seen)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    const bool parked = thread && seen.address && thread->refused.parking_address == seen.address;
    return parked ? thread->refused.call : seen;
}

uint32_t machine_release_stack(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    return thread ? thread->release.stack : 0;
}

static struct futex_word *identify_word(struct wait_machine *machine, uint32_t pid,
                                        uint64_t address, struct wait_site site)
{
    struct futex_word *word = tables_word(&machine->tables, pid, address);
    word->identified = true;
    word->site = (struct wait_site){site.reason, site.lock, site.function};
    return word;
}

static void locate_call(struct wait_machine *machine, struct traced_thread *thread,
                        struct wait_site site)
{
    struct pending_wait *wait = &thread->wait;
    if (!site.manner.kernel_stack)
        site.manner.kernel_stack = wait->site.manner.kernel_stack;
    wait->site = site;
    wait->has_site = true;
    identify_word(machine, thread->task.pid, wait->call.address, site);
    struct futex_use *use = thread_use(thread, wait->call.address);
    use->wait_stack = site.stack;
    use->wait_function = site.function;
}

/* What was taken for a lost race is a new wait, if it comes from another place. */
static void part_from_retry(struct wait_machine *machine, struct traced_thread *thread,
                            struct wait_site site)
{
    struct pending_wait *wait = &thread->wait;
    if (!wait->retried_ns || site.lock.kind == LOCK_MUTEX || !site.stack || !wait->site.stack ||
        site.stack == wait->site.stack)
        return;
    const struct pending_wait next = {
        .phase = PHASE_IN_CALL, .call = wait->call, .start_ns = wait->retried_ns};
    wait_end(machine, thread, false);
    *wait = next;
}

void machine_set_site(struct wait_machine *machine, struct task task, uint64_t time_ns,
                      struct wait_site site)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    if (thread->wait.phase != PHASE_IN_CALL) {
        thread->next_site = site;
        return;
    }
    part_from_retry(machine, thread, site);
    locate_call(machine, thread, site);
}

void machine_add_races(struct wait_machine *machine, struct task task, uint64_t time_ns,
                       const struct lost_races *races)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    release_end(&machine->sink, thread);
    wait_end_if_returned(machine, thread);
    struct pending_wait *wait = &thread->wait;
    *wait = (struct pending_wait){.phase = PHASE_RETURNED, .call = races->call, .end_ns = time_ns};
    if (races->site)
        locate_call(machine, thread, *races->site);
    const struct wait_site site = wait_site_of(machine, thread);
    struct ledger_wait sum = wait_at(task, &site);
    ending_conclude(wait, &site, &sum);
    wait->phase = PHASE_NONE;
    sum.times = (struct wait_times){races->lengths.total_ns, races->lengths.total_ns};
    machine->sink.waits(machine->sink.context, &sum, &races->lengths);
    if (site.lock.kind == LOCK_MUTEX && site.reason == WAIT_LOCK)
        machine->sink.hold(machine->sink.context, site.lock, task.thread, races->held_ns);
}

void machine_amend_site(struct wait_machine *machine, uint32_t tid, struct wait_site site)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (!thread || thread->state == THREAD_RUNNING || thread->wait.presumed)
        return;
    thread->wait.site_seen_ns = 0;
    if (thread->wait.phase == PHASE_IN_CALL)
        locate_call(machine, thread, site);
    else if (thread->wait.phase == PHASE_OFF_CPU)
        thread->wait.site = site;
}

void machine_presume_asleep(struct wait_machine *machine, struct task task, uint64_t since_ns,
                            struct wait_site site, struct futex_call futex)
{
    struct traced_thread *thread = thread_running(machine, task, since_ns);
    thread->wait = (struct pending_wait){.phase = PHASE_OFF_CPU,
                                         .presumed = true,
                                         .slept = true,
                                         .call = futex,
                                         .site = site,
                                         .start_ns = since_ns};
    thread_change_state(machine, thread, THREAD_ASLEEP, since_ns);
    if (futex.address)
        thread_join_sleepers(thread, identify_word(machine, task.pid, futex.address, site),
                             since_ns);
}
