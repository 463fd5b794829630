/* Which threads' events count, under what numbers, and how many stacks each may have unwound. */
#pragma once

#include "record/locks/trace/machine.h"

#define STACK_BUDGET_SLOTS 1024

struct census {
    struct tracker *tracker;
    bool sees_everyone; /* the kernel's threads and this process too */
    bool is_system;
    uint32_t own_pid;
    struct id_map verdict_by_pid;
    struct id_map alive;
    /* A tracepoint's fields number threads as the host does, even for a recorder in a container. */
    bool renumbered;
    struct id_map tid_by_kernel_tid;
    uint64_t budget_spent_until_ns[STACK_BUDGET_SLOTS];
};

void census_init(struct census *census, struct tracker *tracker, enum target_kind target);
void census_deinit(struct census *census);

/* False for a thread that is of no interest. */
bool census_task(struct census *census, uint32_t pid, uint32_t tid, struct task *task);
/* The tids of the living, as keys. Good until the next call. */
const struct id_map *census_take(struct census *census);
/* Whether the thread is known to be recorded, or would be. */
bool census_has(const struct census *census, uint32_t tid);

void census_learn_tid(struct census *census, uint32_t kernel_tid, uint32_t tid);
/* 0 if it is not known. */
uint32_t census_tid(const struct census *census, uint32_t kernel_tid);

/* Each thread has its own budget, so that a busy one never costs a quiet one its stacks. */
bool census_allow_stack(struct census *census, uint32_t tid, uint64_t time_ns);
