#include "record/locks/trace/inspector.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "record/live/process.h"
#include "record/locks/trace/deadlock.h"
#include "record/locks/trace/procfs.h"

#include <unistd.h>

void inspector_deinit(struct inspector *inspector)
{
    id_map_deinit(&inspector->deadlocked);
}

static uint64_t now_ns(const struct inspector *inspector)
{
    return session_time_ns(inspector->session, monotonic_ns());
}

static enum thread_look look(struct inspector *inspector, struct task task,
                             struct blocked_state *state)
{
    const enum thread_look result = procfs_look(task, state);
    if (result == LOOK_DENIED)
        session_note(inspector->session, "locks-threads-hidden",
                     "may not read /proc/%u/task/*/syscall, so deadlocks, and the places of waits "
                     "that left no stack, are missing. Run as root, or with CAP_SYS_PTRACE",
                     task.pid);
    return result;
}

/* /proc gives two registers, and the tracker works out the frame pointer. */
static uint32_t stack_of_state(struct inspector *inspector, struct task task,
                               const struct blocked_state *state)
{
    struct registers registers = {.pc = state->pc};
    registers.values[HOST_ARCH->stack_pointer] = state->stack_pointer;
    return procfs_stack(session_tracker(inspector->session), task, &registers);
}

static struct wait_site site_of_state(struct inspector *inspector, struct task task,
                                      const struct blocked_state *state, uint32_t stack)
{
    const struct futex_call call = machine_meant_call(inspector->machine, task.tid, state->call);
    struct wait_site site =
        sites_of_wait(inspector->sites, task.pid, stack, state->in_futex_wait ? &call : NULL);
    if (state->syscall >= 0)
        syscall_describe(&(struct syscall_state){syscall_name(state->syscall), state->arguments},
                         task.pid, &site);
    return site;
}

void inspector_read_queuing(struct inspector *inspector, struct task task)
{
    const uint64_t total_ns = inspector->sees_every_waking ? NOT_MEASURED : procfs_queued_ns(task);
    if (total_ns != NOT_MEASURED)
        machine_tell_queuing(inspector->machine, task.tid, now_ns(inspector), total_ns);
}

void inspector_read_all_queuing(struct inspector *inspector)
{
    AUTO_VECTOR sleeper_vector threads = {0};
    machine_list_queuers(inspector->machine, &threads);
    VECTOR_EACH (each, &threads)
        inspector_read_queuing(inspector, each->task);
}

static void list_thread(void *context, uint32_t pid, uint32_t tid)
{
    if (pid != (uint32_t)getpid())
        vector_push((sleeper_vector *)context, (struct sleeper){{pid, tid}});
}

static bool is_asleep(struct task task)
{
    AUTO_FREE char *status = file_read_text("/proc/%u/task/%u/stat", task.pid, task.tid);
    const char *name_end = status ? strrchr(status, ')') : NULL;
    return name_end && (string_starts_with(name_end, ") S") || string_starts_with(name_end, ") D"));
}

/* The whole machine's idle threads would be noise, and reading all their files slow. */
static void list_contenders(const struct wait_machine *machine, sleeper_vector *threads)
{
    AUTO_VECTOR u32_vector pids = {0};
    AUTO_VECTOR u32_vector tids = {0};
    list_processes(&pids);
    VECTOR_EACH (pid, &pids) {
        tids.count = 0;
        list_threads(*pid, &tids);
        VECTOR_EACH (tid, &tids)
            if (deadlock_is_possible(machine, (struct task){*pid, *tid}))
                list_thread(threads, *pid, *tid);
    }
}

void inspector_begin(struct inspector *inspector, uint64_t time_ns)
{
    struct tracker *tracker = session_tracker(inspector->session);
    AUTO_VECTOR sleeper_vector threads = {0};
    if (session_target(inspector->session)->kind == TARGET_SYSTEM)
        list_contenders(inspector->machine, &threads);
    else
        tracker_each_thread(tracker, list_thread, &threads);
    inspector->inspected_until_ns = time_ns;
    inspector->events_stopped = false;
    VECTOR_EACH (each, &threads) {
        struct task task = each->task;
        struct blocked_state state = {0};
        struct wait_site site = {.reason = WAIT_OTHER};
        const enum thread_look result = look(inspector, task, &state);
        if (result == LOOK_BLOCKED)
            site = site_of_state(inspector, task, &state, stack_of_state(inspector, task, &state));
        else if (result != LOOK_DENIED || !is_asleep(task))
            continue;
        task.thread = tracker_thread(tracker, task.pid, task.tid);
        machine_presume_asleep(inspector->machine, task, time_ns, site,
                               state.in_futex_wait ? state.call : (struct futex_call){0});
        inspector_read_queuing(inspector, task);
    }
}

/* A stack that an event gave is whole. Any other is worth stopping a thread that is stuck. */
static uint32_t deadlocked_stack(struct inspector *inspector, struct task task)
{
    const uint32_t traced = machine_traced_stack(inspector->machine, task.tid);
    struct blocked_state state;
    struct registers registers;
    if (traced || procfs_look(task, &state) != LOOK_BLOCKED)
        return traced;
    if (!state.in_futex_wait || !procfs_stop_for_registers(task, &registers))
        return stack_of_state(inspector, task, &state);
    const uint32_t stack = procfs_stack(session_tracker(inspector->session), task, &registers);
    machine_observe(inspector->machine, task.tid, 0, site_of_state(inspector, task, &state, stack));
    return stack;
}

void inspector_report_deadlock(struct inspector *inspector, const deadlock_cycle *cycle)
{
    struct tracker *tracker = session_tracker(inspector->session);
    const struct task first = cycle->items[0].task;
    const uint32_t first_thread = tracker_thread(tracker, first.pid, first.tid);
    if (id_map_get(&inspector->deadlocked, first_thread))
        return;
    id_map_set(&inspector->deadlocked, first_thread, 1);
    AUTO_VECTOR VECTOR(struct ledger_deadlocked) threads = {0};
    VECTOR_EACH (link, cycle)
        vector_push(&threads, (struct ledger_deadlocked){
                                  .thread = tracker_thread(tracker, link->task.pid, link->task.tid),
                                  .stack = deadlocked_stack(inspector, link->task),
                                  .waits_for = link->waits_for,
                              });
    ledger_add_deadlock(inspector->ledger, now_ns(inspector), threads.items, threads.count);
    message("pid %u is deadlocked; `kreport locks` will show how", first.pid);
}

/* Returns whether it waits for a lock without a timeout. */
static bool locate_sleeper(struct inspector *inspector, struct sleeper sleeper)
{
    const struct task task = sleeper.task;
    struct blocked_state state;
    const enum thread_look result = look(inspector, task, &state);
    if (result == LOOK_GONE || (result == LOOK_RUNNING && !inspector->events_stopped))
        machine_doubt(inspector->machine, task.tid);
    if (result != LOOK_BLOCKED)
        return false;
    if (!sleeper.located) {
        const uint32_t stack = stack_of_state(inspector, task, &state);
        machine_observe(inspector->machine, task.tid, now_ns(inspector),
                        site_of_state(inspector, task, &state, stack));
    }
    return state.in_futex_wait && !state.call.timed;
}

void inspector_inspect(struct inspector *inspector, uint64_t until_ns)
{
    if (until_ns <= inspector->inspected_until_ns)
        return;
    AUTO_VECTOR sleeper_vector sleepers = {0};
    AUTO_VECTOR sleeper_vector suspects = {0};
    AUTO_VECTOR deadlock_cycle cycle = {0};
    machine_list_sleepers(inspector->machine, inspector->inspected_until_ns, until_ns, &sleepers);
    inspector->inspected_until_ns = until_ns;
    /* All are located first, because stopping a deadlocked thread ends its sleep. */
    VECTOR_EACH (sleeper, &sleepers)
        if (locate_sleeper(inspector, *sleeper))
            vector_push(&suspects, *sleeper);
    VECTOR_EACH (suspect, &suspects) {
        deadlock_find(inspector->machine, suspect->task, &cycle);
        if (cycle.count)
            inspector_report_deadlock(inspector, &cycle);
    }
}
