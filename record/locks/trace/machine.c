#include "record/locks/trace/machine.h"
#include "record/locks/trace/tables.h"

#include <errno.h>

/* A thread that loses the race for a lock is back in the kernel within this time. */
#define RETRY_GAP_NS (5 * NS_PER_US)
/* The kernel announces a waking before the thread that it concerns has quite left the CPU. */
#define EARLY_WAKING_NS (20 * NS_PER_US)
/* A release visits each sleeper. With many of them, only one release in this time each does. */
#define BLAME_PACE_NS NS_PER_US
#define FEW_SLEEPERS 16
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

/* Records of different CPUs can be slightly out of order. */
static uint64_t elapsed_ns(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns > from_ns ? to_ns - from_ns : 0;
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
    machine->sink.wait(machine->sink.context,
                       &(struct ledger_wait){
                           .reason = site.reason,
                           .lock = site.lock,
                           .function = site.function,
                           .thread = thread->task.thread,
                           .stack = site.stack,
                           .start_ns = wait->start_ns,
                           .times = {wait_ns, wait_ns - off_cpu_ns, wait->runqueue_ns},
                           .open = open,
                           .wakes = &wait->wake,
                           .wake_count = wait->wake.thread != 0,
                       });
    wait->phase = PHASE_NONE;
}

static void end_returned_wait(struct wait_machine *machine, struct traced_thread *thread)
{
    if (thread->wait.phase == PHASE_RETURNED)
        end_wait(machine, thread, false);
}

/* Releases. */

static void end_release(struct wait_machine *machine, struct traced_thread *thread, uint32_t stack)
{
    struct pending_release *release = &thread->release;
    if (release->address && (stack || release->owed.count)) {
        struct futex_use *use = thread_use(thread, release->address);
        if (stack)
            use->release_stack = stack;
        /* FUTEX_UNLOCK_PI returns 0, so it never has a stack. Where the lock was won will do. */
        const uint32_t holder_stack = use->release_stack    ? use->release_stack
                                      : release->had_waited ? use->wait_stack
                                                            : 0;
        VECTOR_EACH (owed, &release->owed)
            machine->sink.blame(machine->sink.context, release->lock, owed->waiting_thread,
                                holder_stack, owed->blame_ns);
    }
    release->address = 0;
    release->owed.count = 0;
}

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
            vector_push(&release->owed, (struct owed_blame){sleeper->task.thread, blame_ns});
    }
}

/* Whoever has waited for a mutex marks it as contended, so its own unlock is always a wake. */
static void begin_release(struct wait_machine *machine, struct traced_thread *thread,
                          uint64_t address, uint64_t time_ns)
{
    struct futex_use *use = thread_find_use(thread, address);
    uint64_t acquired_ns = 0;
    if (use) {
        acquired_ns = use->acquired_ns;
        use->acquired_ns = 0;
    }
    thread->release.address = address;
    thread->release.had_waited = acquired_ns != 0;
    struct futex_word *word = tables_find_word(&machine->tables, thread->task.pid, address);
    if (!word || !word->identified || word->site.reason != WAIT_LOCK)
        return;
    if (word->site.lock.kind != LOCK_MUTEX)
        acquired_ns = 0;
    /* A holder that did not wait has had the mutex at least since someone fell asleep on it. */
    const uint64_t held_since_ns =
        acquired_ns || !word->sleeper_count ? acquired_ns : word->held_since_ns;
    word->held_since_ns = 0;
    if (held_since_ns && word->site.lock.kind == LOCK_MUTEX)
        machine->sink.hold(machine->sink.context, word->site.lock, thread->task.thread,
                           elapsed_ns(held_since_ns, time_ns));
    thread->release.lock = word->site.lock;
    collect_blame(&thread->release, word, acquired_ns, time_ns);
}

/* Scheduling. */

static void change_state(struct traced_thread *thread, uint32_t state, uint64_t time_ns)
{
    const uint64_t spent_ns = elapsed_ns(thread->since_ns, time_ns);
    if (thread->state == THREAD_ASLEEP)
        thread->wait.asleep_ns += spent_ns;
    else if (thread->state == THREAD_RUNNABLE)
        thread->wait.runqueue_ns += spent_ns;
    thread_leave_sleepers(thread);
    thread->state = state;
    thread->since_ns = time_ns;
}

static struct traced_thread *thread_of(struct wait_machine *machine, struct task task)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread)
        return tables_add_thread(&machine->tables, task);
    thread->task = task;
    return thread;
}

/* For events that only a running thread causes. If its return was missed, so was its wait's end. */
static struct traced_thread *running_thread(struct wait_machine *machine, struct task task)
{
    struct traced_thread *thread = thread_of(machine, task);
    if (thread->state != THREAD_RUNNING) {
        change_state(thread, THREAD_RUNNING, thread->since_ns);
        thread->wait.phase = PHASE_NONE;
    }
    return thread;
}

void machine_switch_out(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        bool preempted)
{
    struct traced_thread *thread = running_thread(machine, task);
    if (!preempted || !thread->wait.interrupted ||
        elapsed_ns(thread->wait.end_ns, time_ns) > DYING_NS)
        end_returned_wait(machine, thread);
    if (thread->wait.phase == PHASE_NONE) {
        thread->wait = (struct pending_wait){
            .phase = PHASE_OFF_CPU, .start_ns = time_ns, .site = thread->next_site};
        if (preempted)
            thread->wait.site = (struct wait_site){WAIT_RUNQUEUE, .stack = thread->next_site.stack};
    }
    thread->next_site = (struct wait_site){0};
    change_state(thread, preempted ? THREAD_RUNNABLE : THREAD_ASLEEP, time_ns);
    if (!preempted && thread->wait.phase == PHASE_IN_CALL)
        thread_join_sleepers(
            thread, tables_word(&machine->tables, task.pid, thread->wait.call.address), time_ns);
}

void machine_waking(struct wait_machine *machine, uint32_t tid, uint32_t waker_tid,
                    uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (thread && thread->state == THREAD_RUNNING)
        thread->early_waking_ns = time_ns;
    if (!thread || thread->state != THREAD_ASLEEP)
        return;
    change_state(thread, THREAD_RUNNABLE, time_ns);
    /* An interrupt also wakes in the name of whichever thread it interrupts. */
    const struct traced_thread *waker = tables_find_thread(&machine->tables, waker_tid);
    if (waker && waker->release.address && waker->release.address == thread->wait.call.address)
        thread->wait.wake = (struct wake){.after_ns = elapsed_ns(thread->wait.start_ns, time_ns),
                                          .thread = waker->task.thread};
}

void machine_switch_in(struct wait_machine *machine, struct task task, uint64_t time_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, task.tid);
    if (!thread || thread->state == THREAD_RUNNING)
        return;
    if (thread->state == THREAD_ASLEEP && thread->early_waking_ns &&
        elapsed_ns(thread->early_waking_ns, thread->since_ns) < EARLY_WAKING_NS)
        change_state(thread, THREAD_RUNNABLE, thread->since_ns);
    thread->early_waking_ns = 0;
    thread->wait.doubted = false;
    change_state(thread, THREAD_RUNNING, time_ns);
    thread->wait.end_ns = time_ns;
    if (thread->wait.phase == PHASE_OFF_CPU)
        end_wait(machine, thread, false);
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

/* A thread that is parked still waits for the lock that it was refused. */
static struct futex_call meant_call(struct refused_lock *refused, struct futex_call call,
                                    uint64_t time_ns)
{
    const bool follows = refused->parking_address
                             ? refused->parking_address == call.address
                             : elapsed_ns(refused->time_ns, time_ns) < PARKING_NS;
    if (!refused->call.address || !follows || call.command != FUTEX_WAIT_BITSET || call.value) {
        *refused = (struct refused_lock){0};
        return call;
    }
    refused->parking_address = call.address;
    return refused->call;
}

void machine_futex_enter(struct wait_machine *machine, struct task task, uint64_t time_ns,
                         struct futex_call call)
{
    struct traced_thread *thread = running_thread(machine, task);
    call = meant_call(&thread->refused, call, time_ns);
    end_release(machine, thread, 0);
    thread->next_site = (struct wait_site){0};
    if (continues_wait(machine, thread, call, time_ns)) {
        thread->wait.phase = PHASE_IN_CALL;
        thread->wait.call = call;
        thread->wait.interrupted = false;
        return;
    }
    end_returned_wait(machine, thread);
    thread->wait.phase = PHASE_NONE;
    if (futex_call_waits(call))
        thread->wait =
            (struct pending_wait){.phase = PHASE_IN_CALL, .call = call, .start_ns = time_ns};
    else if (call.command != FUTEX_TRYLOCK_PI)
        begin_release(machine, thread, call.address, time_ns);
}

void machine_futex_exit(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        int64_t result, uint32_t stack)
{
    struct traced_thread *thread = running_thread(machine, task);
    struct pending_wait *wait = &thread->wait;
    end_release(machine, thread, stack);
    if (wait->phase != PHASE_IN_CALL)
        return;
    wait->phase = PHASE_RETURNED;
    wait->end_ns = time_ns;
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
    if (!acquires)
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

bool machine_owes_blame(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    return thread && thread->release.owed.count > 0;
}

static struct futex_word *identify_word(struct wait_machine *machine, uint32_t pid,
                                        uint64_t address, struct wait_site site)
{
    struct futex_word *word = tables_word(&machine->tables, pid, address);
    word->identified = true;
    word->site = site;
    word->site.stack = 0;
    return word;
}

void machine_set_site(struct wait_machine *machine, struct task task, struct wait_site site)
{
    struct traced_thread *thread = running_thread(machine, task);
    struct pending_wait *wait = &thread->wait;
    if (wait->phase != PHASE_IN_CALL) {
        thread->next_site = site;
        return;
    }
    wait->site = site;
    wait->has_site = true;
    identify_word(machine, task.pid, wait->call.address, site);
    struct futex_use *use = thread_use(thread, wait->call.address);
    use->wait_stack = site.stack;
    use->wait_function = site.function;
}

void machine_presume_asleep(struct wait_machine *machine, struct task task, uint64_t since_ns,
                            struct wait_site site, uint64_t futex)
{
    struct traced_thread *thread = running_thread(machine, task);
    thread->wait = (struct pending_wait){.phase = PHASE_OFF_CPU,
                                         .presumed = true,
                                         .call.address = futex,
                                         .site = site,
                                         .start_ns = since_ns};
    change_state(thread, THREAD_ASLEEP, since_ns);
    if (futex)
        thread_join_sleepers(thread, identify_word(machine, task.pid, futex, site), since_ns);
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

void machine_tick(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (thread, &machine->tables.threads)
        if (!(*thread)->wait.interrupted &&
            elapsed_ns((*thread)->wait.end_ns, time_ns) > RETRY_GAP_NS)
            end_returned_wait(machine, *thread);
}

void machine_retain(struct wait_machine *machine, const struct id_map *alive)
{
    for (size_t index = machine->tables.threads.count; index-- > 0;) {
        struct traced_thread *thread = machine->tables.threads.items[index];
        if (id_map_get(alive, thread->task.tid))
            continue;
        if (thread->wait.phase == PHASE_RETURNED)
            end_wait(machine, thread, thread->wait.interrupted);
        end_release(machine, thread, 0);
        tables_remove_thread(&machine->tables, thread);
    }
}

void machine_close_all(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        end_release(machine, thread, 0);
        end_returned_wait(machine, thread);
        if (thread->wait.phase == PHASE_NONE || thread->wait.doubted)
            continue;
        change_state(thread, THREAD_RUNNING, time_ns);
        thread->wait.end_ns = time_ns;
        thread->wait.site_seen_ns = 0;
        end_wait(machine, thread, true);
    }
    tables_deinit(&machine->tables);
}
