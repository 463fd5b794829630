/* Which threads are recorded. Each has its state in the kernel's storage for that task. */
#pragma once

#include "record/locks/kernel/kernel_types.bpf.h"

#define CHOSEN_PROCESS_LIMIT 65536
#define CGROUP_DEPTH_LIMIT 32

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
    bool in_futex;
    bool call_matters; /* even if it wakes nobody: it is a wait, or may end a hold after one */
    bool on_cpu;
    bool exited;
    bool leaving_told; /* the recorder has the start of a stay, and not yet its end */
    bool stack_told;   /* and the stay's stack */
};

struct kernel_control control;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct recorded_thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CHOSEN_PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, __u32);
} chosen SEC(".maps");

static __always_inline const struct upid *number_at(const struct pid *pid, __u32 level)
{
    return (const void *)pid + bpf_core_field_offset(pid->numbers) +
           level * bpf_core_type_size(struct upid);
}

/* 0 for a task that the recorder's namespace does not have. */
static __always_inline __u32 tid_of(struct task_struct *task)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *number = number_at(pid, control.pid_level);
    const bool visible = BPF_CORE_READ(pid, level) >= control.pid_level &&
                         (__u64)BPF_CORE_READ(number, ns) == control.pid_namespace;
    return visible ? BPF_CORE_READ(number, nr) : 0;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
    return tid_of(BPF_CORE_READ(task, group_leader));
}

static __always_inline void learn_namespace(struct task_struct *recorder)
{
    const struct pid *pid = BPF_CORE_READ(recorder, thread_pid);
    control.pid_level = BPF_CORE_READ(pid, level);
    const struct upid *number = number_at(pid, control.pid_level);
    control.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
}

static __always_inline struct recorded_thread *state_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, 0, 0);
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

static __always_inline bool is_chosen(struct task_struct *task)
{
    const __u32 pid = pid_of(task);
    return bpf_map_lookup_elem(&chosen, &pid);
}

/* By the perf_event controller, like the samples, in either version of cgroups. */
static __always_inline bool is_in_cgroup(struct task_struct *task)
{
    const struct css_set *set = BPF_CORE_READ(task, cgroups);
    const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
    const struct cgroup_subsys_state *group = 0;
    bpf_probe_read_kernel(&group, sizeof(void *),
                          (const void *)set + bpf_core_field_offset(set->subsys) +
                              controller * sizeof(void *));
    for (int depth = 0; group && depth < CGROUP_DEPTH_LIMIT; depth++) {
        if (BPF_CORE_READ(group, cgroup, kn, id) == control.cgroup_id)
            return true;
        group = BPF_CORE_READ(group, parent);
    }
    return false;
}

static __always_inline bool has_left_cgroup(struct task_struct *task)
{
    return control.scope == KERNEL_SCOPE_CGROUP && !is_in_cgroup(task);
}

/* Where the scope is not a family of processes, a thread is enrolled when it is first met. */
static __always_inline struct recorded_thread *meet(struct task_struct *task)
{
    struct recorded_thread *state = state_of(task);
    if (state || control.scope < KERNEL_SCOPE_CGROUP || task->flags & (PF_KTHREAD | PF_EXITING) ||
        has_left_cgroup(task))
        return state;
    const __u32 pid = pid_of(task);
    return pid && pid != control.own_pid ? enrol(task) : 0;
}
