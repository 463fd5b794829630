/* Who is recorded, for any program in the kernel. Its object borrows these maps: see loader.h. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"
#include "record/bpf/rules.h"

#define CGROUP_DEPTH_LIMIT 32

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct roster_rules);
} roster_rules SEC(".maps");

/*
 * An entry is part of its task, so it cannot pass to another that gets the same pid. Its value is
 * set when the relay has told of the task's end.
 */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} family SEC(".maps");

static __always_inline const struct upid *number_at(const struct pid *pid, __u32 level)
{
    return (const void *)pid + bpf_core_field_offset(pid->numbers) +
           level * bpf_core_type_size(struct upid);
}

/* 0 for a task that the recorder's namespace does not have. */
static __always_inline __u32 tid_of(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    if (!rules)
        return 0;
    if (!rules->pid_level)
        return task->pid;
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *number = number_at(pid, rules->pid_level);
    const bool visible = BPF_CORE_READ(pid, level) >= rules->pid_level &&
                         (__u64)BPF_CORE_READ(number, ns) == rules->pid_namespace;
    return visible ? BPF_CORE_READ(number, nr) : 0;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
    return tid_of(task->group_leader);
}

/* By the perf_event controller, like the kernel's own events, in either version of cgroups. */
static __always_inline bool is_in_cgroup(struct task_struct *task, __u64 cgroup_id)
{
    const struct css_set *set = BPF_CORE_READ(task, cgroups);
    const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
    const struct cgroup_subsys_state *group = 0;
    bpf_probe_read_kernel(&group, sizeof(void *),
                          (const void *)set + bpf_core_field_offset(set->subsys) +
                              controller * sizeof(void *));
    for (int depth = 0; group && depth < CGROUP_DEPTH_LIMIT; depth++) {
        if (BPF_CORE_READ(group, cgroup, kn, id) == cgroup_id)
            return true;
        group = BPF_CORE_READ(group, parent);
    }
    return false;
}

static __always_inline bool is_in_family(struct task_struct *task)
{
    return bpf_task_storage_get(&family, task, 0, 0);
}

static __always_inline bool is_followed(struct task_struct *task)
{
    const __u32 *has_ended = bpf_task_storage_get(&family, task, 0, 0);
    return has_ended && !*has_ended;
}

static __always_inline void stop_following(struct task_struct *task)
{
    __u32 *has_ended = bpf_task_storage_get(&family, task, 0, 0);
    if (has_ended)
        *has_ended = true;
}

/* A task may leave a cgroup at any time, and a family only at an exec. */
static __always_inline bool is_on_roster(struct task_struct *task, const struct roster_rules *rules)
{
    if (rules->scope == ROSTER_FAMILIES)
        return is_in_family(task);
    return rules->scope == ROSTER_EVERYONE || is_in_cgroup(task, rules->cgroup_id);
}
