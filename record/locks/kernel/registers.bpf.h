/* Where a thread is in user mode. */
#pragma once

#include "record/bpf/registers.bpf.h"
#include "record/locks/kernel/protocol.h"

struct user_state {
    __u64 pc, stack_pointer;
    __s32 syscall; /* or one of protocol.h's negative numbers */
};

static __always_inline __s32 syscall_of(__s32 number, bool is_32_bit)
{
    return number < 0 ? KERNEL_NO_SYSCALL : is_32_bit ? KERNEL_32_BIT_SYSCALL : number & 0x7fff;
}

static __always_inline struct user_state user_state_of(const void *registers)
{
    const struct pt_regs___x86_64 *x86 = registers;
    const struct pt_regs___aarch64 *arm = registers;
    if (on_x86_64())
        return (struct user_state){x86->ip, x86->sp,
                                   syscall_of(x86->orig_ax, runs_32_bit_code(registers))};
    return (struct user_state){arm->pc, arm->sp,
                               syscall_of(arm->syscallno, runs_32_bit_code(registers))};
}

static __always_inline struct user_state user_state_of_task(struct task_struct *task)
{
    return user_state_of((const void *)bpf_task_pt_regs(task));
}

static __always_inline __s32 futex_syscall(void)
{
    return on_x86_64() ? 202 : 98;
}

/* exit or exit_group */
static __always_inline bool is_exit_syscall(long number)
{
    return on_x86_64() ? number == 60 || number == 231 : number == 93 || number == 94;
}
