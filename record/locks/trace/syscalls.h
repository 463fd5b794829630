/* What a system call's number and arguments say about a wait in it. All of it is pure. */
#pragma once

#include "common/unwind/arch.h"
#include "record/locks/trace/machine.h"

#define SYSCALL_ARGUMENT_COUNT 6

/* A constant. A call that hardly ever waits is "syscall_" and its number; NULL if there is none. */
const char *syscall_name(int64_t number);
/* The constant that equals this name; or NULL. */
const char *syscall_named(const char *name);

/* From the registers of a thread that is in one, on this machine. */
void syscall_arguments(const struct registers *registers,
                       uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);

struct syscall_state {
    const char *name;
    const uint64_t *arguments; /* or NULL */
    uint64_t stack_pointer;
    struct bytes stack; /* from there up, where most timeouts lie; may be empty */
};

/* Sets the site's manner and timeout, and its reason where the call knows better than the stack. */
void syscall_describe(const struct syscall_state *call, uint32_t pid, struct wait_site *site);
