/* What each stack is busy with besides the program's own work, told from its functions' names. */
#pragma once

#include "common/locks/functions.h"
#include "common/query/costs.h"

enum activity {
    ACTIVITY_WORK,
    ACTIVITY_LOCKING,  /* taking and releasing locks, with the system calls that this makes */
    ACTIVITY_WAKING,   /* going to sleep or waking others, but not for a lock that is known */
    ACTIVITY_YIELDING, /* sched_yield */
    ACTIVITY_OPENMP,   /* in its runtime, where idle threads spin */
    ACTIVITY_ALLOCATING,
    ACTIVITY_SYSCALL,
    ACTIVITY_PAGE_FAULT,
    ACTIVITY_PROFILING, /* in the tracepoints of krecord --locks, and its events at switches */
    ACTIVITY_COUNT
};

struct activities {
    uint8_t *by_stack; /* each an enum activity */
    struct cost costs[ACTIVITY_COUNT];
    /* The part of ACTIVITY_SYSCALL spent entering and leaving the kernel: it grows with calls. */
    struct cost crossing;
};

void activities_init(struct activities *activities, const struct profile *profile,
                     const struct stack_costs *costs);
/* The stack that ends in the call which began this one's activity, such as malloc or write. */
uint32_t activity_entry(const struct activities *activities, const struct profile *profile,
                        uint32_t stack);
void activities_deinit(struct activities *activities);
