/*
 * The few members of the kernel's types that the programs read. libbpf finds where they lie in the
 * running kernel, so one object serves every release, and both x86-64 and aarch64.
 */
#pragma once

#include "record/locks/kernel/protocol.h"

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
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    unsigned int in_iowait : 1;
    int pid;
    struct sched_entity se;
    char comm[16];
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct css_set *cgroups;
};

struct pt_regs___x86_64 {
    unsigned long di, si, dx, r10, r8, orig_ax, ip, cs, sp;
};

struct pt_regs___aarch64 {
    __u64 regs[31], sp, pc, pstate;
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

/* A thread's registers in user mode. */
struct user_state {
    __u64 pc, stack_pointer;
    __s32 syscall; /* or one of protocol.h's negative numbers */
};

static __always_inline __s32 syscall_of(__s32 number, bool is_32_bit)
{
    return number < 0 ? KERNEL_NO_SYSCALL : is_32_bit ? KERNEL_32_BIT_SYSCALL : number & 0x7fff;
}

/* Keeps the compiler from merging the reads of the two processors' registers into one. */
static __always_inline __u64 opaque(__u64 value)
{
    barrier_var(value);
    return value;
}

static __always_inline bool on_x86_64(void)
{
    return bpf_core_field_exists(((struct pt_regs___x86_64 *)0)->orig_ax);
}

static __always_inline struct user_state user_state_of(const void *registers)
{
    enum {
        X86_32_BIT_CODE = 0x23,
        AARCH32_MODE = 0x10
    };
    const struct pt_regs___x86_64 *x86 = registers;
    const struct pt_regs___aarch64 *arm = registers;
    if (on_x86_64())
        return (struct user_state){x86->ip, x86->sp,
                                   syscall_of(x86->orig_ax, (__u16)x86->cs == X86_32_BIT_CODE)};
    return (struct user_state){arm->pc, arm->sp,
                               syscall_of(arm->syscallno, arm->pstate & AARCH32_MODE)};
}

/* On aarch64 the first one is good only at the start of the call. */
static __always_inline __u64 syscall_argument(const void *registers, const int index)
{
    const struct pt_regs___x86_64 *x86 = registers;
    const struct pt_regs___aarch64 *arm = registers;
    switch (index) {
    case 0:
        return on_x86_64() ? opaque(x86->di) : arm->regs[0];
    case 1:
        return on_x86_64() ? opaque(x86->si) : arm->regs[1];
    case 2:
        return on_x86_64() ? opaque(x86->dx) : arm->regs[2];
    case 3:
        return on_x86_64() ? opaque(x86->r10) : arm->regs[3];
    default:
        return on_x86_64() ? opaque(x86->r8) : arm->regs[4];
    }
}

static __always_inline struct user_state user_state_of_task(struct task_struct *task)
{
    return user_state_of((const void *)bpf_task_pt_regs(task));
}

static __always_inline __s32 futex_syscall(void)
{
    return on_x86_64() ? 202 : 98;
}
