/*
 * The few members of the kernel's types that the programs read. libbpf finds where they lie in the
 * running kernel, so one object serves every release, and both x86-64 and aarch64.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
    int nr;
    void *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

struct mm_struct {
    unsigned long start_code, end_code;
    struct {
        void *vdso;
    } context;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct task_struct {
    unsigned int __state;
    void *stack;
    unsigned int flags;
    unsigned int in_execve : 1;
    unsigned int in_iowait : 1;
    int pid;
    struct sched_entity se;
    unsigned long min_flt, maj_flt;
    char comm[16];
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct css_set *cgroups;
    void *bpf_storage;
    struct perf_event_context *perf_event_ctxp;
};

struct task_struct___before_6_2 {
    struct perf_event_context *perf_event_ctxp[2];
};

struct pt_regs___x86_64 {
    unsigned long bx, cx, di, si, dx, r10, r8, r9, orig_ax, ip, cs, sp;
};

struct pt_regs___aarch64 {
    __u64 regs[31], sp, pc, pstate, orig_x0;
    __s32 syscallno;
};

struct bpf_iter_meta {
    void *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

enum cgroup_subsys_id {
    perf_event_cgrp_id
};

#define TRACEPOINT(name)             \
    int on_##name(__u64 *arguments); \
    SEC("tp_btf/" #name) int on_##name(__u64 *arguments)

static __always_inline void *only_entry(void *map)
{
    const __u32 zero = 0;
    return bpf_map_lookup_elem(map, &zero);
}
