/* The arguments of the futex system call. */
#pragma once

#include "common/base/macros.h"

#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

struct futex_call {
    uint64_t address;
    uint32_t command; /* without the private and clock flags */
    uint32_t value;   /* that a wait expects the word to have */
    bool timed;
    bool shared; /* without the private flag */
};

static inline struct futex_call futex_call_from(uint64_t address, uint64_t operation,
                                                uint64_t value, uint64_t timeout)
{
    return (struct futex_call){.address = address,
                               .command = (uint32_t)operation & (uint32_t)FUTEX_CMD_MASK,
                               .value = (uint32_t)value,
                               .timed = timeout != 0,
                               .shared = !(operation & FUTEX_PRIVATE_FLAG)};
}

static inline bool futex_call_inherits_priority(struct futex_call call)
{
    return call.command == FUTEX_LOCK_PI || call.command == FUTEX_LOCK_PI2;
}

static inline bool futex_call_waits(struct futex_call call)
{
    return call.command == FUTEX_WAIT || call.command == FUTEX_WAIT_BITSET ||
           call.command == FUTEX_WAIT_REQUEUE_PI || futex_call_inherits_priority(call);
}

/* Whether it is how the C library waits for a mutex: plain, robust or priority-inheriting. */
static inline bool futex_call_suits_mutex(struct futex_call call)
{
    return futex_call_inherits_priority(call) ||
           (call.command == FUTEX_WAIT && (call.value == 2 || (call.value & FUTEX_WAITERS)));
}
