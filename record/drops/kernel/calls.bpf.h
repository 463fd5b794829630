/*
 * The system calls that give a socket its port. The program that counts reads and writes follows
 * them, and lends the maps: a second program on its tracepoint would slow every call on the
 * machine.
 */
#pragma once

#include "record/drops/kernel/ports.bpf.h"
#include "record/locks/kernel/registers.bpf.h"

/* The one that the thread's present system call names first; or 0. */
static __always_inline const struct sock___net *socket_of_call(struct task_struct *task,
                                                               const void *registers)
{
    const __u32 fd = first_argument_at_exit(registers);
    return socket_of_descriptor(task, fd);
}

/* bind, listen and connect */
static __always_inline bool takes_port(__s32 call)
{
    return on_x86_64() ? call == 49 || call == 50 || call == 42
                       : call == 200 || call == 201 || call == 203;
}

/* sendto, sendmsg and sendmmsg, which bind a UDP socket that has no port yet */
static __always_inline bool sends(__s32 call)
{
    return on_x86_64() ? call == 44 || call == 46 || call == 307
                       : call == 206 || call == 211 || call == 269;
}

/* At the end of such a call, by a target with this pid, or by another program with 0. */
static __always_inline void follow_port(const struct sock___net *socket, __s32 call, __u32 pid)
{
    if (!socket || (sends(call) && BPF_CORE_READ(socket, sk_protocol) != IPPROTO_UDP))
        return;
    if (pid)
        claim_socket(socket, pid);
    else
        release_socket(socket, true);
}
