/* The start and the end of a thread's stay off the CPU. */
#pragma once

#include "record/locks/kernel/sums.bpf.h"

static __always_inline __u16 flags_of_stay(struct task_struct *task, bool preempted)
{
    const __u32 state = task->__state;
    if (preempted || !state)
        return KERNEL_STAY_PREEMPTED;
    const bool blocked = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    return (blocked ? KERNEL_STAY_UNINTERRUPTIBLE : 0) |
           (state & TASK_STOPPED_OR_TRACED ? KERNEL_STAY_STOPPED : 0) |
           (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? KERNEL_STAY_FOR_DISK : 0);
}

static __always_inline void leave_cpu(void *context, struct task_struct *task,
                                      struct recorded_thread *state, bool preempted, __u64 now_ns)
{
    const void *registers = (const void *)bpf_task_pt_regs(task);
    const struct user_state user = user_state_of(registers);
    struct kernel_stay stay = {.syscall = user.syscall, .flags = flags_of_stay(task, preempted)};
#pragma unroll
    for (int i = 0; i < KERNEL_ARGUMENT_COUNT && user.syscall >= 0; i++)
        stay.arguments[i] = syscall_argument(registers, 1 + i);
    /* The program's own code may be stopped anywhere, so all those places are one path. */
    const bool anywhere = stay.flags & KERNEL_STAY_PREEMPTED && user.syscall == KERNEL_NO_SYSCALL;
    if (anywhere)
        stay.path.fine = stay.path.coarse = (__u32)mix(0, state->event.tid);
    else
        stay.path = path_of(state, user, stay.flags);
    const bool with_stack = stay.flags & KERNEL_STAY_PREEMPTED
                                ? deserves_stack(stay.path, BUDGET_PREEMPTIONS, now_ns)
                                : deserves_stack(stay.path, BUDGET_WHILE_FEW, now_ns);
    const bool may_withhold = is_busy(state, &stay, now_ns) && !with_stack;
    state->stay = stay;
    state->left_ns = now_ns;
    state->ran_ns = task->se.sum_exec_runtime;
    state->stack_pointer = user.stack_pointer;
    state->unslept_wait_ns = 0;
    state->stack_told = false;
    if (!may_withhold || !withhold_leaving(context, state, now_ns)) {
        state->event.stay = stay;
        state->stack_told = tell(context, state, KERNEL_EVENT_LEAVES, with_stack);
    }
    state->on_cpu = false;
}

static __always_inline void describe_stay(struct task_struct *task, struct recorded_thread *state,
                                          struct kernel_event *event, bool with_frames)
{
    event->returned.stay = state->stay;
    event->returned.waking = state->waking;
    if (state->waking.clock_ns < state->left_ns)
        event->returned.waking.clock_ns = state->left_ns;
    state->waking.waker = KERNEL_WAKER_NONE;
    if (!with_frames || state->stay.flags & KERNEL_STAY_PREEMPTED)
        return;
    const long size = bpf_get_task_stack(task, event->frames, sizeof(event->frames), 0);
    event->returned.frame_count = size > 0 ? size / sizeof(__u64) : 0;
}

/*
 * The length of the stay is known now. Its kernel frames are still there to be read, and its user
 * stack does not change until the system call returns.
 */
static __always_inline void return_to_cpu(struct task_struct *task, struct recorded_thread *state,
                                          __u64 now_ns)
{
    struct kernel_return *returned = &state->event.returned;
    const __u64 length_ns = now_ns - state->left_ns;
    state->on_cpu = true;
    if (returned->clock_ns)
        return;
    const bool wins =
        state->leaving_told && !state->stack_told && wins_by_length(length_ns, now_ns);
    if ((!wins || state->stay.flags & KERNEL_STAY_PREEMPTED) && add_to_sums(state, now_ns))
        return;
    describe_stay(task, state, &state->event, state->stack_told || wins);
    /* A preemption may come after the call's last tracepoint, and the thread then moves on. */
    returned->sampled = wins && state->stay.syscall != KERNEL_NO_SYSCALL &&
                        !(state->stay.flags & (KERNEL_STAY_PREEMPTED | KERNEL_STAY_STOPPED));
    returned->cpu = bpf_get_smp_processor_id();
    returned->clock_ns = now_ns;
}

/*
 * Some kernels leave out the tracepoint of a switch now and then. When the thread turns out to be
 * running, its CPU time tells since when.
 */
static __always_inline void catch_up(struct task_struct *task, struct recorded_thread *state)
{
    struct kernel_return *returned = &state->event.returned;
    if (state->on_cpu || !state->left_ns)
        return;
    state->on_cpu = true;
    if (returned->clock_ns)
        return;
    describe_stay(task, state, &state->event, false);
    const __u64 back_ns = bpf_ktime_get_ns() - (task->se.sum_exec_runtime - state->ran_ns);
    returned->cpu = bpf_get_smp_processor_id();
    returned->clock_ns = back_ns > returned->waking.clock_ns ? back_ns : returned->waking.clock_ns;
}

/* The state of the current thread, if it is recorded and has not exited. */
static __always_inline struct recorded_thread *running(struct task_struct *task,
                                                       struct recorded_thread *state)
{
    if (!state || state->exited)
        return 0;
    catch_up(task, state);
    return state;
}
