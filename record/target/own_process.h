/* What krecord changes about its own process, and how a launched command gets the originals back.
 */
#pragma once

#include "common/base/error.h"
#include "record/target/witness.h"

#include <signal.h>
#include <sys/resource.h>

struct own_process {
    int signal_fd;
    struct witness witness; /* started only for a launch */
    sigset_t original_mask;
    struct sigaction original_child_action;
    uint64_t original_thread_action[4]; /* the kernel's own struct sigaction */
    struct rlimit original_descriptor_limit;
    struct rlimit original_lock_limit;
};

/* Raises the limits and routes signals to signal_fd. Call it before any thread is started. */
MUST_CHECK struct error *own_process_prepare(struct own_process *process);
void own_process_deinit(struct own_process *process);
/* Safe between fork and exec. */
void own_process_restore(const struct own_process *process);

struct received_signal {
    int number;         /* 0 if there was none */
    bool from_terminal; /* so a launched command has had it too */
    bool to_group;      /* the same, as far as the witness tells */
    uint32_t sender_pid;
};
struct received_signal own_process_next_signal(struct own_process *process);

/* Takes a soft limit up to the hard one. */
void raise_limit(int resource, struct rlimit *original);

/* Once there are threads, the kernel takes milliseconds each time it enlarges the table. */
void own_process_reserve_descriptors(const struct own_process *process, size_t count);

/* For a long life: large blocks then go back to the system as they are freed. */
void own_process_keep_heap_small(void);

/* Lets the calling thread run ahead of a busy target, where that is allowed. */
void own_thread_set_urgent(bool urgent);

/* A time namespace shifts our monotonic clock, but not the kernel's stamps. Modulo 2^64. */
uint64_t own_process_clock_offset_ns(void);
