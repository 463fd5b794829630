/*
 * Finds cycles of threads that wait for each other without a timeout. Deadlocked threads cause no
 * events, so it follows what glibc records in the locks themselves: a mutex's owner, a read-write
 * lock's writer, and the thread that is being joined.
 */
#pragma once

#include "record/locks/trace/machine.h"

struct deadlock_link {
    struct task task; /* without its id in the recording */
    struct lock_ref waits_for;
};
typedef VECTOR(struct deadlock_link) deadlock_cycle;

/* The bytes from OWNER_WINDOW_BEFORE before a futex word. */
#define OWNER_WINDOW_BEFORE 12
struct owner_window {
    uint32_t words[8];
};

/* Pure. The owner's tid as its own process knows it; or 0. Sets the kind and address of `lock`. */
uint32_t deadlock_owner(struct futex_call call, const struct owner_window *window,
                        struct lock_ref *lock);

/* Whether the thread waits, without a timeout, for a lock that has an owner. */
bool deadlock_is_possible(const struct wait_machine *machine, struct task task);
/* Leaves in `cycle` the one that this thread is in or waits for, lowest tid first; or nothing. */
void deadlock_find(const struct wait_machine *machine, struct task task, deadlock_cycle *cycle);
