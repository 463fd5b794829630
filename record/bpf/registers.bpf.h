/* A thread's registers in user mode, on either processor. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"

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

static __always_inline bool runs_32_bit_code(const void *registers)
{
    enum {
        X86_32_BIT_CODE = 0x23,
        AARCH32_MODE = 0x10
    };
    const struct pt_regs___x86_64 *x86 = registers;
    const struct pt_regs___aarch64 *arm = registers;
    return on_x86_64() ? (__u16)opaque(x86->cs) == X86_32_BIT_CODE : arm->pstate & AARCH32_MODE;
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
    case 4:
        return on_x86_64() ? opaque(x86->r8) : arm->regs[4];
    default:
        return on_x86_64() ? opaque(x86->r9) : arm->regs[5];
    }
}

static __always_inline __u64 first_argument_at_exit(const void *registers)
{
    return on_x86_64() ? opaque(((const struct pt_regs___x86_64 *)registers)->di)
                       : ((const struct pt_regs___aarch64 *)registers)->orig_x0;
}
