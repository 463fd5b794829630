#include "record/locks/trace/machine.h"
#include "record/locks/trace/carry.h"
#include "record/locks/trace/endings.h"
#include "record/locks/trace/releases.h"
#include "record/locks/trace/spans.h"

#include <errno.h>

/* A thread that loses the race for a lock is back in the kernel within this time. */
#define RETRY_GAP_NS (5 * NS_PER_US)
/* The kernel announces a waking before the thread that it concerns has quite left the CPU. */
#define EARLY_WAKING_NS (20 * NS_PER_US)
/* A thread may be sampled this long after it was said to leave its CPU. */
#define LEAVING_NS NS_PER_MS
/* A thread that is first seen on a CPU this soon after events began has been there since. */
#define FIRST_SIGHT_NS (100 * NS_PER_MS)
/* A thread that a signal is ending takes no longer than this over it. */
#define DYING_NS (2 * NS_PER_MS)
/* glibc parks a thread at once when its lock is refused, but it may be preempted on the way. */
#define PARKING_NS (100 * NS_PER_MS)
/* The tracepoint sees the kernel's own results, from ERESTARTSYS to ERESTART_RESTARTBLOCK. */
#define FIRST_RESTART_ERROR 512
#define LAST_RESTART_ERROR 516

struct wait_machine {
    struct machine_sink sink;
    struct machine_tables tables;
    uint64_t begun_ns;
    bool has_forgotten; /* a thread since then, which may yet turn up again */
};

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

/*
 * A futex wait that does not sleep has no stack. It takes its lock from the last thread that was
 * seen at that word, and its call site from the last time that this thread was.
 */
static struct wait_site site_of_wait(const struct wait_machine *machine,
                                     struct traced_thread *thread)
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

static void end_wait(struct wait_machine *machine, struct traced_thread *thread, bool open)
{
    struct pending_wait *wait = &thread->wait;
    if (wait->site_seen_ns > wait->end_ns) {
        wait->site = (struct wait_site){.reason = WAIT_OTHER};
        wait->has_site = false;
    }
    const struct wait_site site = site_of_wait(machine, thread);
    const uint64_t off_cpu_ns = wait->asleep_ns + wait->runqueue_ns;
    const uint64_t wait_ns = MAX(off_cpu_ns, elapsed_ns(wait->start_ns, wait->end_ns));
    const struct wake wake = {wait->woken_ns ? elapsed_ns(wait->start_ns, wait->woken_ns)
                                             : NOT_MEASURED,
                              wait->waker.thread, wait->waker.stack};
    struct ledger_wait result = {
        .reason = site.reason,
        .lock = site.lock,
        .function = site.function,
        .thread = thread->task.thread,
        .stack = site.stack,
        .start_ns = wait->start_ns,
        .times = {wait_ns, wait_ns - off_cpu_ns, wait->runqueue_ns},
        .open = open,
        .wakes = &wake,
        .wake_count = wake.thread != 0,
        .pid = thread->task.pid,
        .tid = thread->task.tid,
    };
    ending_conclude(wait, &site, &result);
    queuing_pass(&thread->queuing, &machine->sink, &result, wait->unseen_ns);
    wait->phase = PHASE_NONE;
}

static void end_returned_wait(struct wait_machine *machine, struct traced_thread *thread)
{
    if (thread->wait.phase == PHASE_RETURNED)
        end_wait(machine, thread, false);
}

/* Scheduling. */

static void change_state(struct wait_machine *machine, struct traced_thread *thread, uint32_t state,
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

/* For events that only a running thread causes. If its return was missed, so was its wait's end. */
static struct traced_thread *running_thread(struct wait_machine *machine, struct task task,
                                            uint64_t time_ns)
{
    const bool ran_at_first = !machine->has_forgotten &&
                              elapsed_ns(machine->begun_ns, time_ns) < FIRST_SIGHT_NS &&
                              !machine_knows(machine, task.tid);
    struct traced_thread *thread =
        thread_of(machine, task, ran_at_first ? machine->begun_ns : time_ns);
    if (thread->state != THREAD_RUNNING) {
        span_extend(thread, time_ns);
        change_state(machine, thread, THREAD_RUNNING, thread->since_ns);
        thread->wait.phase = PHASE_NONE;
    }
    return thread;
}

void machine_running(struct wait_machine *machine, struct task task, uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread || thread->state == THREAD_RUNNING) /* an exec may have given it a new id */
        running_thread(machine, task, time_ns);
    else if (thread->state == THREAD_ASLEEP && elapsed_ns(thread->since_ns, time_ns) > LEAVING_NS)
        thread->wait.doubted = true; /* its return is yet to be told */
}

static void begin_stay(struct traced_thread *thread, uint64_t time_ns, bool preempted)
{
    struct wait_site site = thread->next_site;
    if (preempted)
        site = (struct wait_site){WAIT_RUNQUEUE, .stack = site.stack,
                                  .manner = {site.manner.entry, .syscall = site.manner.syscall}};
    thread->wait = (struct pending_wait){.phase = PHASE_OFF_CPU, .start_ns = time_ns, .site = site};
}

void machine_switch_out(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        bool preempted)
{
    struct traced_thread *thread = running_thread(machine, task, time_ns);
    struct pending_wait *wait = &thread->wait;
    if (!preempted || !wait->interrupted || elapsed_ns(wait->end_ns, time_ns) > DYING_NS)
        end_returned_wait(machine, thread);
    if (wait->phase == PHASE_NONE)
        begin_stay(thread, time_ns, preempted);
    thread->next_site = (struct wait_site){0};
    wait->retried_ns = 0;
    thread->span.switches++;
    thread->span.preemptions += preempted;
    change_state(machine, thread, preempted ? THREAD_RUNNABLE : THREAD_ASLEEP, time_ns);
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
        change_state(machine, thread, THREAD_RUNNABLE, time_ns);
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
        change_state(machine, thread, THREAD_RUNNABLE, thread->since_ns);
    } else if (thread->state == THREAD_ASLEEP) {
        wait->unseen_ns += elapsed_ns(thread->since_ns, time_ns);
    }
    thread->early_waking_ns = 0;
    wait->doubted = false;
    release_blame_waker(&machine->sink, thread);
    change_state(machine, thread, THREAD_RUNNING, time_ns);
    wait->end_ns = time_ns;
    if (wait->phase == PHASE_OFF_CPU)
        end_wait(machine, thread, false);
}

/* Lives. */

/* A wait that the thread died in is open. */
static void give_up_all(struct wait_machine *machine, struct traced_thread *thread)
{
    if (thread->wait.phase == PHASE_RETURNED)
        end_wait(machine, thread, thread->wait.interrupted);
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
        give_up_all(machine, thread);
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
    struct traced_thread *thread = running_thread(machine, task, time_ns);
    span_extend(thread, time_ns);
    thread->span.ended = true;
    give_up_all(machine, thread);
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

/* Futex calls. */

static bool continues_wait(const struct wait_machine *machine, struct traced_thread *thread,
                           struct futex_call call, uint64_t time_ns)
{
    const struct pending_wait *wait = &thread->wait;
    return wait->phase == PHASE_RETURNED && wait->call.address == call.address &&
           futex_call_waits(call) &&
           (elapsed_ns(wait->end_ns, time_ns) < RETRY_GAP_NS ||
            site_of_wait(machine, thread).lock.kind == LOCK_MUTEX);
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
    struct traced_thread *thread = running_thread(machine, task, time_ns);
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
    end_returned_wait(machine, thread);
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
    struct traced_thread *thread = running_thread(machine, task, time_ns);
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
    const struct wait_site site = site_of_wait(machine, thread);
    const bool acquires = site.reason == WAIT_LOCK && result != -ETIMEDOUT;
    if (site.lock.kind == LOCK_MUTEX)
        thread_use(thread, wait->call.address)->acquired_ns =
            acquires && !wait->interrupted ? time_ns : 0;
    if (!acquires && !wait->interrupted)
        end_wait(machine, thread, false);
}

void machine_on_lost(struct wait_machine *machine)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        end_returned_wait(machine, thread);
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

bool machine_knows(const struct wait_machine *machine, uint32_t tid)
{
    return tables_find_thread(&machine->tables, tid) != NULL;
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
    end_wait(machine, thread, false);
    *wait = next;
}

void machine_set_site(struct wait_machine *machine, struct task task, uint64_t time_ns,
                      struct wait_site site)
{
    struct traced_thread *thread = running_thread(machine, task, time_ns);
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
    struct traced_thread *thread = running_thread(machine, task, time_ns);
    release_end(&machine->sink, thread);
    end_returned_wait(machine, thread);
    struct pending_wait *wait = &thread->wait;
    *wait = (struct pending_wait){.phase = PHASE_RETURNED, .call = races->call, .end_ns = time_ns};
    if (races->site)
        locate_call(machine, thread, *races->site);
    const struct wait_site site = site_of_wait(machine, thread);
    for (size_t i = 0; i < races->count; i++) {
        wait->phase = PHASE_RETURNED;
        wait->start_ns = wait->end_ns;
        wait->end_ns += races->lengths_ns[i];
        end_wait(machine, thread, false);
    }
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
    struct traced_thread *thread = running_thread(machine, task, since_ns);
    thread->wait = (struct pending_wait){.phase = PHASE_OFF_CPU,
                                         .presumed = true,
                                         .slept = true,
                                         .call = futex,
                                         .site = site,
                                         .start_ns = since_ns};
    change_state(machine, thread, THREAD_ASLEEP, since_ns);
    if (futex.address)
        thread_join_sleepers(thread, identify_word(machine, task.pid, futex.address, site),
                             since_ns);
}

void machine_observe(struct wait_machine *machine, uint32_t tid, uint64_t seen_ns,
                     struct wait_site site)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (!thread || thread->state != THREAD_ASLEEP)
        return;
    thread->wait.site = site;
    thread->wait.has_site = true;
    thread->wait.site_seen_ns = seen_ns;
}

void machine_doubt(struct wait_machine *machine, uint32_t tid)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (thread)
        thread->wait.doubted = true;
}

void machine_list_sleepers(const struct wait_machine *machine, uint64_t from_ns, uint64_t to_ns,
                           sleeper_vector *sleepers)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        const struct traced_thread *thread = *each;
        if (thread->state == THREAD_ASLEEP && thread->since_ns >= from_ns &&
            thread->since_ns < to_ns)
            vector_push(sleepers, (struct sleeper){thread->task, thread->wait.site.stack &&
                                                                     !thread->wait.presumed});
    }
}

uint32_t machine_traced_stack(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    const bool traced = thread && thread->state == THREAD_ASLEEP &&
                        thread->wait.phase == PHASE_IN_CALL && !thread->wait.site_seen_ns;
    return traced ? thread->wait.site.stack : 0;
}

/* Housekeeping. */

void machine_list_queuers(const struct wait_machine *machine, sleeper_vector *threads)
{
    VECTOR_EACH (each, &machine->tables.threads)
        if ((*each)->has_run && !(*each)->exited)
            vector_push(threads, (struct sleeper){(*each)->task});
}

void machine_tell_queuing(struct wait_machine *machine, uint32_t tid, uint64_t read_ns,
                          uint64_t total_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (!thread)
        return;
    thread->has_run = false;
    thread->queuing.read_ns = MAX(read_ns, 1);
    thread->queuing.total_ns = total_ns;
}

void machine_tick(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        if (!thread->wait.interrupted && elapsed_ns(thread->wait.end_ns, time_ns) > RETRY_GAP_NS)
            end_returned_wait(machine, thread);
        queuing_advance(&thread->queuing, &machine->sink, time_ns);
        queuing_expire(&thread->queuing, &machine->sink, time_ns);
        if (thread->state == THREAD_RUNNING)
            span_extend(thread, time_ns);
        span_give(&machine->sink, thread);
    }
}

void machine_retain(struct wait_machine *machine, const struct id_map *alive)
{
    for (size_t index = machine->tables.threads.count; index-- > 0;) {
        struct traced_thread *thread = machine->tables.threads.items[index];
        if (id_map_get(alive, thread->task.tid))
            continue;
        give_up_all(machine, thread);
        tables_remove_thread(&machine->tables, thread);
        machine->has_forgotten = true;
    }
}

void machine_close_all(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        end_returned_wait(machine, thread);
        if (thread->wait.phase == PHASE_NONE) {
            span_extend(thread, time_ns);
        } else if (!thread->wait.doubted) {
            change_state(machine, thread, THREAD_RUNNING, time_ns);
            thread->wait.end_ns = time_ns;
            thread->wait.site_seen_ns = 0;
            end_wait(machine, thread, true);
        }
        give_up_all(machine, thread);
    }
    tables_deinit(&machine->tables);
}

static void split_wait(struct wait_machine *machine, struct traced_thread *thread, uint64_t time_ns)
{
    struct futex_word *word = thread->sleeps_on;
    change_state(machine, thread, thread->state, time_ns);
    if (word)
        thread_join_sleepers(thread, word, time_ns);
    const struct pending_wait whole = thread->wait;
    thread->wait.end_ns = time_ns;
    thread->wait.site_seen_ns = 0;
    if (!whole.doubted)
        end_wait(machine, thread, true);
    thread->wait = whole;
    wait_restart(&thread->wait, time_ns);
}

void machine_end_segment(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        end_returned_wait(machine, thread);
        if (thread->wait.phase == PHASE_NONE)
            span_extend(thread, time_ns);
        else
            split_wait(machine, thread, time_ns);
        give_up_all(machine, thread);
    }
}

void machine_begin_segment(struct wait_machine *machine, struct tracker *tracker)
{
    VECTOR_EACH (each, &machine->tables.threads)
        thread_carry_ids(*each, tracker);
}

void machine_show_sleeps(const struct wait_machine *machine, uint64_t time_ns,
                         struct wait_observer observer)
{
    VECTOR_EACH (each, &machine->tables.threads)
        thread_show_sleep(*each, time_ns, observer);
}
