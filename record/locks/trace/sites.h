/* Reads a stack for why its thread waits: in which function, and for what kind of lock. */
#pragma once

#include "record/locks/functions/selection.h"
#include "record/locks/trace/machine.h"
#include "record/locks/trace/rules.h"
#include "record/locks/trace/spin.h"

struct sites;

/* What a stack says, whichever lock it is waiting for. */
struct stack_reading {
    struct call_meaning meaning;
    bool in_c_library;
    uint32_t leaf_module;
    bool in_musl;
};

/* The arguments must outlive it. A lock whose function the selection leaves out is not named. */
struct sites *sites_create(struct tracker *tracker, struct ledger *ledger,
                           const struct selection *selection);
void sites_destroy(struct sites *sites);

/* Leaves out the kernel's frames. 0 for a thread that has no others. */
uint32_t sites_unwind_user(struct tracker *tracker, struct raw_stack stack);

/* As sites_of_wait(), for a stack that was read earlier. */
struct wait_site sites_of_reading(struct sites *sites, struct stack_reading reading, uint32_t pid,
                                  uint32_t stack, const struct futex_call *call);

/* These are about the stack that the tracker unwound last, whose id is `stack`. */

struct stack_reading sites_read_stack(struct sites *sites);
/* `call` is the futex wait that the thread is in; or NULL. */
struct wait_site sites_of_wait(struct sites *sites, uint32_t pid, uint32_t stack,
                               const struct futex_call *call);
/* Notes a runtime whose locks cannot be seen, if the stack shows one. sites_of_wait() does too. */
void sites_note_runtime(struct sites *sites, uint32_t pid);
/* The stack of a release, with the function put back that a tail call took out of it. */
uint32_t sites_of_release(struct sites *sites, uint32_t stack);
/* False unless the sample is spinning for a lock. */
bool sites_of_spin(struct sites *sites, const struct raw_stack *sample, uint32_t stack,
                   struct wait_site *site);
