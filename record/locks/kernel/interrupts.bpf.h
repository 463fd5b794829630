/*
 * An interrupt wakes in the name of whichever thread it interrupts, and so does the softirq that
 * carries a packet over loopback. These programs keep what each CPU is really working for.
 */
#pragma once

#include "record/locks/kernel/sampling.bpf.h"

enum softirq {
    SOFTIRQ_TIMER = 1,
    SOFTIRQ_NET_TX,
    SOFTIRQ_NET_RX,
    SOFTIRQ_BLOCK,
    SOFTIRQ_IRQ_POLL,
};

struct causes {
    __u8 soft, hard, timer; /* each is an enum kernel_waker, and may interrupt those before it */
    int sender; /* the kernel's id of the thread whose packet for this machine is on its way */
    __u64 timer_address;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct causes);
} cpu_causes SEC(".maps");

/* KERNEL_WAKER_NONE while the CPU works for its current task. */
static __always_inline enum kernel_waker interrupt_cause(void)
{
    const struct causes *causes = only_entry(&cpu_causes);
    if (!causes)
        return KERNEL_WAKER_NONE;
    return causes->timer ? causes->timer : causes->hard ? causes->hard : causes->soft;
}

static __always_inline bool delivers_own_packet(struct task_struct *task)
{
    const struct causes *causes = only_entry(&cpu_causes);
    return causes && interrupt_cause() == KERNEL_WAKER_NETWORK && causes->sender == task->pid;
}

/* The timer of a call's timeout is on the sleeper's kernel stack. That of a timerfd is not. */
static __always_inline bool expires_timeout_of(struct task_struct *task)
{
    const struct causes *causes = only_entry(&cpu_causes);
    return causes && causes->timer && causes->timer_address >= (__u64)BPF_CORE_READ(task, stack) &&
           causes->timer_address < (__u64)bpf_task_pt_regs(task);
}

static __always_inline enum kernel_waker cause_of_softirq(__u32 softirq)
{
    switch (softirq) {
    case SOFTIRQ_TIMER:
        return KERNEL_WAKER_TIMER;
    case SOFTIRQ_NET_TX:
    case SOFTIRQ_NET_RX:
        return KERNEL_WAKER_NETWORK;
    case SOFTIRQ_BLOCK:
    case SOFTIRQ_IRQ_POLL:
        return KERNEL_WAKER_DISK;
    default:
        return KERNEL_WAKER_INTERRUPT;
    }
}

#define SET_CAUSE_AT(name, level, cause)                 \
    TRACEPOINT(name)                                     \
    {                                                    \
        struct causes *causes = only_entry(&cpu_causes); \
        if (causes)                                      \
            causes->level = (cause);                     \
        return 0;                                        \
    }

/* They are attached in this order, so no entry is seen without its exit. */
TRACEPOINT(softirq_exit)
{
    struct causes *causes = only_entry(&cpu_causes);
    if (!causes)
        return 0;
    causes->soft = KERNEL_WAKER_NONE;
    if ((__u32)arguments[0] == SOFTIRQ_NET_RX)
        causes->sender = 0;
    return 0;
}
SET_CAUSE_AT(irq_handler_exit, hard, KERNEL_WAKER_NONE)
SET_CAUSE_AT(hrtimer_expire_exit, timer, KERNEL_WAKER_NONE)
SET_CAUSE_AT(softirq_entry, soft, cause_of_softirq((__u32)arguments[0]))
SET_CAUSE_AT(irq_handler_entry, hard, KERNEL_WAKER_INTERRUPT)
TRACEPOINT(hrtimer_expire_entry)
{
    struct causes *causes = only_entry(&cpu_causes);
    if (!causes)
        return 0;
    causes->timer = KERNEL_WAKER_TIMER;
    causes->timer_address = arguments[0];
    return 0;
}
/* A device's interrupt shows itself to be a disk's when it completes a request. */
SET_CAUSE_AT(block_rq_complete, hard, causes->hard ? KERNEL_WAKER_DISK : KERNEL_WAKER_NONE)
SET_CAUSE_AT(netif_rx, sender, interrupt_cause() ? causes->sender : (int)bpf_get_current_pid_tgid())
