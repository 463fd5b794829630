/* Threads, their stays off the CPU, and their lives. */
#include "record/locks/trace/machine_private.h"

#include "record/locks/trace/endings.h"
#include "record/locks/trace/releases.h"
#include "record/locks/trace/spans.h"

/* The kernel announces a waking before the thread that it concerns has quite left the CPU. */
#define EARLY_WAKING_NS (20 * NS_PER_US)
/* A thread may be sampled this long after it was said to leave its CPU. */
#define LEAVING_NS NS_PER_MS
/* A thread that is first seen on a CPU this soon after events began has been there since. */
#define FIRST_SIGHT_NS (100 * NS_PER_MS)
/* A thread that a signal is ending takes no longer than this over it. */
#define DYING_NS (2 * NS_PER_MS)
struct wait_machine *machine_create(struct machine_sink sink)
{
    struct wait_machine *machine = NEW(struct wait_machine);
    machine->sink = sink;
    return machine;
}

void machine_destroy(struct wait_machine *machine)
{
    if (!machine)
        return;
    tables_deinit(&machine->tables);
    free(machine);
}

/* Finishing waits. */

struct wait_site wait_site_of(const struct wait_machine *machine, struct traced_thread *thread)
{
    const struct pending_wait *wait = &thread->wait;
    const uint64_t address = wait->call.address;
    if (wait->has_site || wait->phase == PHASE_OFF_CPU)
        return wait->site;
    const struct futex_word *word = tables_find_word(&machine->tables, thread->task.pid, address);
    struct wait_site site = {WAIT_LOCK, {thread->task.pid, LOCK_FUTEX, address}};
    if (word && word->identified)
        site = word->site;
    const struct futex_use *use = thread_find_use(thread, address);
    if (use && use->wait_stack) {
        site.stack = use->wait_stack;
        site.function = use->wait_function;
    }
    return site;
}

struct ledger_wait wait_at(struct task task, const struct wait_site *site)
{
    return (struct ledger_wait){site->reason, site->lock,      site->function, task.thread,
                                site->stack,  .pid = task.pid, .tid = task.tid};
}

void wait_end(struct wait_machine *machine, struct traced_thread *thread, bool open)
{
    struct pending_wait *wait = &thread->wait;
    if (wait->site_seen_ns > wait->end_ns) {
        wait->site = (struct wait_site){.reason = WAIT_OTHER};
        wait->has_site = false;
    }
    const struct wait_site site = wait_site_of(machine, thread);
    const uint64_t off_cpu_ns = wait->asleep_ns + wait->runqueue_ns;
    const uint64_t wait_ns = MAX(off_cpu_ns, elapsed_ns(wait->start_ns, wait->end_ns));
    const struct wake wake = {wait->woken_ns ? elapsed_ns(wait->start_ns, wait->woken_ns)
                                             : NOT_MEASURED,
                              wait->waker.thread, wait->waker.stack};
    struct ledger_wait result = wait_at(thread->task, &site);
    result.start_ns = wait->start_ns;
    result.times = (struct wait_times){wait_ns, wait_ns - off_cpu_ns, wait->runqueue_ns};
    result.open = open;
    result.wakes = &wake;
    result.wake_count = wake.thread != 0;
    ending_conclude(wait, &site, &result);
    queuing_pass(&thread->queuing, &machine->sink, &result, wait->unseen_ns);
    wait->phase = PHASE_NONE;
}

void wait_end_if_returned(struct wait_machine *machine, struct traced_thread *thread)
{
    if (thread->wait.phase == PHASE_RETURNED)
        wait_end(machine, thread, false);
}

/* Scheduling. */

void thread_change_state(struct wait_machine *machine, struct traced_thread *thread, uint32_t state,
                         uint64_t time_ns)
{
    queuing_advance(&thread->queuing, &machine->sink, time_ns);
    span_extend(thread, time_ns);
    const uint64_t spent_ns = elapsed_ns(thread->since_ns, time_ns);
    if (thread->state == THREAD_ASLEEP) {
        thread->wait.asleep_ns += spent_ns;
    } else if (thread->state == THREAD_RUNNABLE) {
        thread->wait.runqueue_ns += spent_ns;
        thread->queuing.explained_ns += spent_ns;
    }
    thread_leave_sleepers(thread);
    thread->state = state;
    thread->since_ns = time_ns;
}

/* One that is new is watched from `time_ns`. */
static struct traced_thread *thread_of(struct wait_machine *machine, struct task task,
                                       uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread) {
        thread = tables_add_thread(&machine->tables, task);
        thread->since_ns = thread->span.from_ns = thread->span.to_ns = time_ns;
        thread->has_run = true;
    } else if (thread->task.thread != task.thread) { /* by an exec */
        span_extend(thread, time_ns);
        span_give(&machine->sink, thread);
    }
    thread->task = task;
    return thread;
}

struct traced_thread *thread_running(struct wait_machine *machine, struct task task,
                                     uint64_t time_ns)
{
    const bool ran_at_first = !machine->has_forgotten &&
                              elapsed_ns(machine->begun_ns, time_ns) < FIRST_SIGHT_NS &&
                              !machine_knows(machine, task.tid);
    struct traced_thread *thread =
        thread_of(machine, task, ran_at_first ? machine->begun_ns : time_ns);
    if (thread->state != THREAD_RUNNING) {
        span_extend(thread, time_ns);
        thread_change_state(machine, thread, THREAD_RUNNING, thread->since_ns);
        thread->wait.phase = PHASE_NONE;
    }
    return thread;
}

void machine_running(struct wait_machine *machine, struct task task, uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread || thread->state == THREAD_RUNNING) /* an exec may have given it a new id */
        thread_running(machine, task, time_ns);
    else if (thread->state == THREAD_ASLEEP && elapsed_ns(thread->since_ns, time_ns) > LEAVING_NS)
        thread->wait.doubted = true; /* its return is yet to be told */
}

struct wait_site site_of_preemption(struct wait_site site)
{
    return (struct wait_site){WAIT_RUNQUEUE, .stack = site.stack,
                              .manner = {site.manner.entry, .syscall = site.manner.syscall}};
}

static void begin_stay(struct traced_thread *thread, uint64_t time_ns, bool preempted)
{
    const struct wait_site site =
        preempted ? site_of_preemption(thread->next_site) : thread->next_site;
    thread->wait = (struct pending_wait){.phase = PHASE_OFF_CPU, .start_ns = time_ns, .site = site};
}

void machine_switch_out(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        bool preempted)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    struct pending_wait *wait = &thread->wait;
    if (!preempted || !wait->interrupted || elapsed_ns(wait->end_ns, time_ns) > DYING_NS)
        wait_end_if_returned(machine, thread);
    if (wait->phase == PHASE_NONE)
        begin_stay(thread, time_ns, preempted);
    thread->next_site = (struct wait_site){0};
    wait->retried_ns = 0;
    thread->span.switches++;
    thread->span.preemptions += preempted;
    thread_change_state(machine, thread, preempted ? THREAD_RUNNABLE : THREAD_ASLEEP, time_ns);
    if (preempted)
        return;
    wait->slept = true;
    wait->waker = (struct waker){0};
    wait->woken_ns = 0;
    if (wait->phase == PHASE_IN_CALL)
        thread_join_sleepers(thread, tables_word(&machine->tables, task.pid, wait->call.address),
                             time_ns);
}

static void learn_waker(struct waker *known, struct waker told)
{
    if (known->kind == WAKER_UNKNOWN || known->kind == WAKER_KERNEL ||
        (known->kind == WAKER_PROCESS && told.kind != WAKER_THREAD) || told.stack)
        *known = told;
}

void machine_waking(struct wait_machine *machine, uint32_t tid, uint64_t time_ns,
                    struct waker waker, uint32_t waker_tid)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    struct traced_thread *releaser =
        waker.kind == WAKER_THREAD ? tables_find_thread(&machine->tables, waker_tid) : NULL;
    if (releaser && releaser->release.address && waker.stack)
        releaser->release.stack = waker.stack;
    if (!thread)
        return;
    if (thread->state == THREAD_RUNNING) {
        if (elapsed_ns(thread->early_waking_ns, time_ns) >= EARLY_WAKING_NS)
            thread->early_waker = (struct waker){0};
        thread->early_waking_ns = time_ns;
        learn_waker(&thread->early_waker, waker);
        return;
    }
    if (thread->state == THREAD_ASLEEP) {
        thread->wait.unblamed_ns = release_unblamed_ns(thread, releaser, time_ns);
        thread->wait.woken_ns = time_ns;
        thread->wait.waker = (struct waker){0};
        thread_change_state(machine, thread, THREAD_RUNNABLE, time_ns);
    }
    if (thread->wait.woken_ns)
        learn_waker(&thread->wait.waker, waker);
}

void machine_time_out(struct wait_machine *machine, uint32_t tid)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (thread && thread->wait.phase == PHASE_OFF_CPU)
        thread->wait.timed_out = true;
}

static bool was_woken_early(const struct traced_thread *thread)
{
    return thread->early_waking_ns &&
           elapsed_ns(thread->early_waking_ns, thread->since_ns) < EARLY_WAKING_NS;
}

void machine_switch_in(struct wait_machine *machine, struct task task, uint64_t time_ns,
                       uint32_t cpu)
{
    struct traced_thread *thread = thread_of(machine, task, time_ns);
    struct pending_wait *wait = &thread->wait;
    thread->span.migrations += thread->cpu && thread->cpu != cpu + 1;
    thread->cpu = cpu + 1;
    thread->has_run = true;
    if (thread->state == THREAD_RUNNING)
        return;
    if (thread->state == THREAD_ASLEEP && was_woken_early(thread)) {
        wait->waker = thread->early_waker;
        wait->woken_ns = thread->since_ns;
        thread_change_state(machine, thread, THREAD_RUNNABLE, thread->since_ns);
    } else if (thread->state == THREAD_ASLEEP) {
        wait->unseen_ns += elapsed_ns(thread->since_ns, time_ns);
    }
    thread->early_waking_ns = 0;
    wait->doubted = false;
    release_blame_waker(&machine->sink, thread);
    thread_change_state(machine, thread, THREAD_RUNNING, time_ns);
    wait->end_ns = time_ns;
    if (wait->phase == PHASE_OFF_CPU)
        wait_end(machine, thread, false);
}

/* Lives. */

void thread_give_up_all(struct wait_machine *machine, struct traced_thread *thread)
{
    if (thread->wait.phase == PHASE_RETURNED)
        wait_end(machine, thread, thread->wait.interrupted);
    release_end(&machine->sink, thread);
    queuing_advance(&thread->queuing, &machine->sink, UINT64_MAX);
    queuing_release(&thread->queuing, &machine->sink);
    span_give(&machine->sink, thread);
}

void machine_birth(struct wait_machine *machine, struct task task, uint32_t parent_pid,
                   uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (thread) {
        thread_give_up_all(machine, thread);
        tables_remove_thread(&machine->tables, thread);
    }
    thread = thread_of(machine, task, time_ns);
    thread->parent_pid = task.pid == task.tid ? parent_pid : 0;
    thread->span.began = thread->queuing.has_base = true;
    thread->state = THREAD_RUNNABLE;
    begin_stay(thread, time_ns, true);
}

/* glibc's join waits for the word that holds the tid to be cleared. */
static bool awaits_exit(const struct traced_thread *thread, const struct traced_thread *dying)
{
    if (thread->state != THREAD_ASLEEP || thread->wait.site.reason != WAIT_JOIN)
        return false;
    if (thread->wait.call.address)
        return thread->task.pid == dying->task.pid && thread->wait.call.value == dying->task.tid;
    return thread->task.pid == dying->parent_pid;
}

/* A thread's events stop before it wakes those who wait for its end. */
void machine_exit(struct wait_machine *machine, struct task task, uint64_t time_ns)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    span_extend(thread, time_ns);
    thread->span.ended = true;
    thread_give_up_all(machine, thread);
    thread->exited = true;
    VECTOR_EACH (each, &machine->tables.threads)
        if (awaits_exit(*each, thread))
            (*each)->wait.waker = (struct waker){WAKER_THREAD, task.thread, .pid = task.pid};
}

void machine_exec(struct wait_machine *machine, uint32_t pid, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads)
        if ((*each)->task.pid == pid && (*each)->task.tid != pid && !(*each)->exited)
            machine_exit(machine, (*each)->task, time_ns);
    struct traced_thread *leader = tables_find_thread(&machine->tables, pid);
    if (leader && leader->exited) {
        tables_remove_thread(&machine->tables, leader);
        machine->has_forgotten = true;
    }
}

void machine_begin(struct wait_machine *machine, uint64_t time_ns)
{
    machine->begun_ns = time_ns;
    machine->has_forgotten = false;
}

bool machine_knows(const struct wait_machine *machine, uint32_t tid)
{
    return tables_find_thread(&machine->tables, tid) != NULL;
}
