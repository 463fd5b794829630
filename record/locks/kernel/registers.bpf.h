/* A thread's registers in user mode, on either processor. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"
#include "record/locks/kernel/protocol.h"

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
