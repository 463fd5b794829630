/*
 * Looks at a blocked thread from outside, through /proc. The kernel allows it to whoever may trace
 * the process. Nothing here but procfs_stop_for_registers() is noticed by the thread.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/unwind/arch.h"
#include "record/locks/trace/syscalls.h"

struct blocked_state {
    bool in_futex_wait;
    struct futex_call call;
    uint64_t stack_pointer, pc;
    int64_t syscall; /* -1 if it is in none */
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
};

enum thread_look {
    LOOK_BLOCKED,
    LOOK_RUNNING,
    LOOK_GONE, /* it has ended, or is the kernel's */
    LOOK_DENIED,
};

/* The text of /proc/TID/syscall. */
enum thread_look procfs_parse_syscall(const char *text, struct blocked_state *state);
enum thread_look procfs_look(struct task task, struct blocked_state *state);

/* The last number on the line of /proc/TID/status with this label; or NOT_MEASURED. */
uint64_t procfs_status_number(struct task task, const char *label);
/* All the time that the thread has waited for a CPU; or NOT_MEASURED. */
uint64_t procfs_queued_ns(struct task task);
/* Returns how many bytes it could read. */
size_t procfs_read_memory(struct task task, uint64_t address, void *bytes, size_t size);

/* Holds the thread with ptrace for an instant. Only safe in a wait that the kernel restarts. */
bool procfs_stop_for_registers(struct task task, struct registers *registers);
/* Has the tracker unwind a blocked thread. */
uint32_t procfs_stack(struct tracker *tracker, struct task task, const struct registers *registers);
