/*
 * Runs in the kernel, and tells the recorder of its threads' stays off the CPU, their wakers and
 * their futex calls. What a thread does between two events is gathered in its state, so a sleep
 * costs one or two small records, and any other futex call mostly one or none. Busy threads sum
 * their short stays.
 */
#include "record/locks/kernel/interrupts.bpf.h"
#include "record/locks/kernel/races.bpf.h"
#include "record/locks/kernel/stays.bpf.h"

#include <asm-generic/errno-base.h>
#include <linux/futex.h>

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define FUTEX_COMMAND_MASK 0x1f
#define FUTEX_WAITING_COMMANDS                                                                    \
    (1 << FUTEX_WAIT | 1 << FUTEX_WAIT_BITSET | 1 << FUTEX_WAIT_REQUEUE_PI | 1 << FUTEX_LOCK_PI | \
     1 << FUTEX_LOCK_PI2)
/* Uses of a call path, beside the flags of a stay. */
#define USE_WAKE 0x100
#define USE_UNSLEPT_WAIT 0x200
#define LONGEST_STAY_TOLD_LATER_NS (10 * MS)
#define CALLS_BEFORE_TELLING 32
#define OTHER_EVENT_PENALTY 1

/* Scheduling. */

TRACEPOINT(sched_switch)
{
    struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
    struct recorded_thread *state = running(previous, meet(previous));
    const __u64 now_ns = state ? bpf_ktime_get_ns() : 0;
    if (state && has_left_cgroup(previous)) {
        state->event.stay = (struct kernel_stay){0};
        tell(arguments, state, KERNEL_EVENT_DEPARTS, false);
        bpf_task_storage_delete(&threads, previous);
    } else if (state) {
        leave_cpu(arguments, previous, state, (bool)arguments[0], now_ns);
    }
    state = meet(next);
    if (state && !state->exited)
        return_to_cpu(next, state, now_ns ?: bpf_ktime_get_ns());
    return 0;
}

static __always_inline void tell_wake(void *context, struct task_struct *task,
                                      struct recorded_thread *waker, struct recorded_thread *woken,
                                      __u64 now_ns)
{
    const struct kernel_path path = path_of(waker, user_state_of_task(task), USE_WAKE);
    const __u64 left_ns = woken->left_ns;
    woken->waking = (struct kernel_waking){now_ns, KERNEL_WAKER_RECORDED, waker->event.pid,
                                           waker->event.tid, path};
    if (!running(task, waker))
        return;
    const bool with_stack =
        deserves_stack(path, BUDGET_WHILE_FEW, now_ns) ||
        (!woken->on_cpu && left_ns < now_ns && wins_by_length(now_ns - left_ns, now_ns));
    /* The recorder does not know that the other is asleep, and that one will name its waker. */
    if (woken->is_summing && !waker->in_futex && !with_stack && !is_new_path(path))
        return;
    /* Two threads that wake each other must be able to get there. */
    if (waker->in_futex || !woken->score)
        lower_score(waker, OTHER_EVENT_PENALTY);
    const struct kernel_futex_call *call = &waker->event.call;
    waker->event.ends_call =
        waker->in_futex && (call->operation & FUTEX_COMMAND_MASK) == FUTEX_WAKE && call->value == 1;
    waker->in_futex &= !waker->event.ends_call;
    waker->event.stay = (struct kernel_stay){path};
    waker->event.number = woken->on_cpu ? 0 : (__s32)woken->event.tid;
    tell(context, waker, KERNEL_EVENT_WAKES, with_stack);
}

/* It may come a moment before the thread has left the CPU. The last one ends the stay. */
TRACEPOINT(sched_waking)
{
    struct recorded_thread *woken = meet((void *)arguments[0]);
    if (!woken)
        return 0;
    const __u64 now_ns = bpf_ktime_get_ns();
    if (expires_timeout_of((void *)arguments[0])) {
        woken->waking = (struct kernel_waking){now_ns, KERNEL_WAKER_TIMEOUT};
        return 0;
    }
    struct task_struct *task = bpf_get_current_task_btf();
    /* The sender of a packet is named if it is recorded. Any other is the network. */
    const enum kernel_waker cause =
        delivers_own_packet(task) && state_of(task) ? KERNEL_WAKER_NONE : interrupt_cause();
    if (cause || !task->pid) {
        woken->waking = (struct kernel_waking){now_ns, cause ? cause : KERNEL_WAKER_INTERRUPT};
        return 0;
    }
    struct recorded_thread *waker = meet(task);
    if (waker == woken)
        return 0;
    if (waker) {
        tell_wake(arguments, task, waker, woken, now_ns);
        return 0;
    }
    woken->waking = (struct kernel_waking){
        now_ns, task->flags & PF_KTHREAD ? KERNEL_WAKER_KERNEL_THREAD : KERNEL_WAKER_OUTSIDE,
        pid_of(task)};
    __builtin_memcpy(woken->waking.name, task->group_leader->comm, sizeof(woken->waking.name));
    return 0;
}

/* System calls. */

static __always_inline struct kernel_futex_call futex_call_of(const void *registers)
{
    return (struct kernel_futex_call){
        bpf_ktime_get_ns(), syscall_argument(registers, 0), syscall_argument(registers, 2),
        syscall_argument(registers, 1), syscall_argument(registers, 3) != 0};
}

/* Some kernels tell the recorder of a thread's end before the tracepoint for that. */
static __always_inline void tell_what_is_left(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct recorded_thread *state = running(task, state_of(task));
    if (state)
        tell_rest(context, state);
}

TRACEPOINT(signal_deliver)
{
    tell_what_is_left(arguments);
    return 0;
}

TRACEPOINT(sys_enter)
{
    const void *registers = (const void *)arguments[0];
    if (is_exit_syscall((long)arguments[1]))
        tell_what_is_left(arguments);
    if ((long)arguments[1] != futex_syscall() || user_state_of(registers).syscall < 0)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct recorded_thread *state = running(task, meet(task));
    if (!state)
        return 0;
    const struct kernel_futex_call call = futex_call_of(registers);
    const bool waits = FUTEX_WAITING_COMMANDS >> (call.operation & FUTEX_COMMAND_MASK) & 1;
    state->event.call = call;
    state->in_futex = true;
    const __u64 word = 1ULL << mix(0, call.address) % 64;
    state->may_be_retrying = state->awaited_words & word;
    state->call_matters = waits || state->awaited_words & word;
    state->awaited_words = waits ? state->awaited_words | word : state->awaited_words & ~word;
    state->unslept_wait_ns = waits ? call.clock_ns : 0;
    return 0;
}

/* A hot lock makes these by the million, each shorter than the working out of its path. */
static __always_inline struct kernel_path path_of_unslept_wait(struct recorded_thread *state,
                                                               struct user_state user)
{
    if (state->unslept.address != state->event.call.address ||
        state->unslept.stack_pointer != user.stack_pointer ||
        state->unslept.clock_ns + 100 * US < state->unslept_wait_ns) {
        state->unslept.path = path_of(state, user, USE_UNSLEPT_WAIT);
        state->unslept.address = state->event.call.address;
        state->unslept.stack_pointer = user.stack_pointer;
        state->unslept.clock_ns = state->unslept_wait_ns;
    }
    return state->unslept.path;
}

static __always_inline void end_futex_call(void *context, const void *registers,
                                           struct recorded_thread *state, __s32 result)
{
    struct kernel_stay stay = {.syscall = futex_syscall()};
    const __u64 began_ns = state->unslept_wait_ns;
    const __u32 command = state->event.call.operation & FUTEX_COMMAND_MASK;
    state->in_futex = false;
    if (command == FUTEX_WAKE && !result && close_race(state))
        return;
    if (began_ns)
        stay.path = path_of_unslept_wait(state, user_state_of(registers));
    const bool with_stack = began_ns && deserves_stack(stay.path, BUDGET_WHILE_FEW, began_ns);
    if (began_ns && !with_stack && result == -EAGAIN &&
        (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && open_race(state, stay.path))
        return;
    state->event.stay = stay;
    state->event.number = result;
    lower_score(state, OTHER_EVENT_PENALTY);
    tell(context, state, KERNEL_EVENT_FUTEX_ENDS, with_stack);
}

/* A busy server's thread is soon off the CPU again, and one record then tells of both. */
static __always_inline bool can_tell_later(const struct recorded_thread *state)
{
    const struct kernel_event *event = &state->event;
    return !event->returned.sampled && !has_races(event) &&
           event->returned.stay.syscall != futex_syscall() &&
           event->returned.stay.syscall != KERNEL_32_BIT_SYSCALL &&
           !(event->returned.stay.flags & KERNEL_STAY_UNINTERRUPTIBLE) &&
           event->returned.clock_ns - state->left_ns < LONGEST_STAY_TOLD_LATER_NS &&
           event->syscall_count < CALLS_BEFORE_TELLING;
}

TRACEPOINT(sys_exit)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct recorded_thread *state = running(task, state_of(task));
    if (!state)
        return 0;
    state->event.syscall_count++;
    if (state->in_futex && !state->call_matters && state->event.call.clock_ns) {
        state->event.call.clock_ns = 0;
        state->in_futex = false;
        if (!state->event.returned.clock_ns)
            return 0;
    }
    if (!state->in_futex) {
        if (has_return(&state->event) && !can_tell_later(state))
            tell_rest(arguments, state);
        return 0;
    }
    end_futex_call(arguments, (const void *)arguments[0], state, (__s32)arguments[1]);
    return 0;
}

/* Births and deaths. The roster's programs were attached before these, and so have run. */

TRACEPOINT(task_newtask)
{
    struct recorded_thread *state = meet((void *)arguments[0]);
    if (!state)
        return 0;
    /* The recorder takes a birth for the start of a wait for a CPU. */
    state->stay.flags = KERNEL_STAY_PREEMPTED;
    state->left_ns = bpf_ktime_get_ns();
    state->leaving_told = state->stack_told = true;
    return 0;
}

/*
 * Here the recorder learns of an exec, after which it would put an untold stay down to the new
 * program. A thread that execs has by now taken the tid of its leader.
 */
TRACEPOINT(task_rename)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct recorded_thread *state = running(task, state_of(task));
    if (!state)
        return 0;
    tell_rest(arguments, state);
    state->event.tid = tid_of(task);
    return 0;
}

TRACEPOINT(sched_process_exec)
{
    struct task_struct *task = (void *)arguments[0];
    if (is_wanted(task)) {
        enrol(task);
        return 0;
    }
    tell_what_is_left(arguments);
    bpf_task_storage_delete(&threads, task);
    return 0;
}

TRACEPOINT(sched_process_exit)
{
    struct task_struct *task = (void *)arguments[0];
    struct recorded_thread *state = running(task, state_of(task));
    if (!state)
        return 0;
    state->event.stay = (struct kernel_stay){0};
    tell(arguments, state, KERNEL_EVENT_EXITS, false);
    state->exited = true;
    return 0;
}

static __always_inline void list_if_behind(void *list, const struct recorded_thread *state)
{
    if (!state)
        return;
    const struct kernel_event *event = &state->event;
    if (event->returned.clock_ns ||
        (event->sums.batch && bpf_ktime_get_ns() - event->sums.from_ns >= control.listed_age_ns))
        bpf_seq_write(list, event, sizeof(*event));
}

/* What it has to tell then follows events that the recorder has not yet read. */
static __always_inline bool has_moved_on(const struct recorded_thread *state)
{
    const __u64 cut_ns = control.cut_ns;
    return cut_ns && (state->left_ns > cut_ns ||
                      (has_races(&state->event) && state->event.races.first_ns > cut_ns));
}

/*
 * The recorder runs this over all tasks, when it needs all that they have not told. It enrols those
 * that it should, and writes a whole event for each.
 */
int on_census(struct bpf_iter__task *context);
SEC("iter/task") int on_census(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    if (control.listed_age_ns) {
        list_if_behind(context->meta->seq, state_of(task));
        return 0;
    }
    struct recorded_thread *state = meet(task);
    if (!state || has_moved_on(state))
        return 0;
    if (task->se.sum_exec_runtime != state->ran_ns)
        catch_up(task, state);
    if (state->on_cpu || state->waking.clock_ns < state->left_ns)
        state->waking.waker = KERNEL_WAKER_NONE;
    if (!state->event.returned.clock_ns)
        describe_stay(task, state, &state->event, state->leaving_told);
    /* When the reader's buffer is full, it is run again for the same task. */
    if (bpf_seq_write(context->meta->seq, &state->event, sizeof(state->event)))
        return 0;
    forget_return(state);
    forget_races(state);
    state->is_summing = state->leaving_told = state->stack_told = false;
    return 0;
}
