/* Each thread on the roster has its state in the kernel's storage for that task. */
#pragma once

#include "record/bpf/roster.bpf.h"
#include "record/locks/kernel/registers.bpf.h"

struct recorded_thread {
    struct kernel_event event;   /* the next one, as far as it is known */
    struct kernel_waking waking; /* the latest, written by the waker */
    struct kernel_stay stay;     /* the latest */
    __u64 left_ns;               /* when that began */
    __u64 stack_pointer;         /* in user mode, then */
    __u64 ran_ns;                /* its CPU time, then */
    __u64 unslept_wait_ns;       /* when its futex wait began, unless that has left the CPU */
    struct {
        struct kernel_path path;
        __u64 address, stack_pointer, clock_ns;
    } unslept;                  /* the latest such wait whose path was worked out */
    __u64 code_start, code_end; /* of its program, without the libraries */
    __u64 awaited_words; /* a bit for the hash of each that it has waited on, and not yet woken */
    __u32 sum_keys[KERNEL_SUM_LIMIT];
    __u8 score; /* grows while its stays are short, and it has little else to tell */
    bool is_summing;
    bool in_futex;
    bool call_matters;    /* even if it wakes nobody: it is a wait, or may end a hold after one */
    bool may_be_retrying; /* its wait may go on from one that has been told */
    bool on_cpu;
    bool exited;
    bool leaving_told; /* the recorder has the start of a stay, or will, and not yet its end */
    bool stack_told;   /* and the stay's stack */
};

_Static_assert(sizeof(struct recorded_thread) + 128 <= 2048,
               "with its header, the kernel would allocate twice as much");

struct kernel_control control;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct recorded_thread);
} threads SEC(".maps");

/* Most other tasks have no storage of any program's, which spares them the call. */
static __always_inline struct recorded_thread *state_of(struct task_struct *task)
{
    return task->bpf_storage ? bpf_task_storage_get(&threads, task, 0, 0) : 0;
}

static __always_inline struct recorded_thread *enrol(struct task_struct *task)
{
    struct recorded_thread *state =
        bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (state) {
        state->event.pid = pid_of(task);
        state->event.tid = tid_of(task);
        state->code_start = BPF_CORE_READ(task, mm, start_code);
        state->code_end = BPF_CORE_READ(task, mm, end_code);
    }
    return state;
}

static __always_inline bool has_left_cgroup(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    return rules && rules->scope == ROSTER_CGROUP && !is_on_roster(task, rules);
}

static __always_inline bool is_wanted(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    if (!rules || (rules->scope == ROSTER_FAMILIES && !task->bpf_storage) ||
        task->flags & (PF_KTHREAD | PF_EXITING) || !is_on_roster(task, rules))
        return false;
    const __u32 pid = pid_of(task);
    return pid && pid != rules->own_pid;
}

/* A thread is enrolled when it is first met. */
static __always_inline struct recorded_thread *meet(struct task_struct *task)
{
    struct recorded_thread *state = state_of(task);
    return state || !is_wanted(task) ? state : enrol(task);
}
