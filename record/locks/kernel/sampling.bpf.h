/*
 * Which events get a stack. Every event names its call path, which costs little, and the recorder
 * gives it the stack that last came with that path. So a path needs a stack when it is new. Further
 * ones tell apart the callers that share a path, and make sure of the long waits.
 */
#pragma once

#include "record/bpf/call_path.bpf.h"
#include "record/bpf/python.bpf.h"
#include "record/locks/kernel/threads.bpf.h"

#define US 1000ULL
#define MS (1000 * US)
#define KNOWN_PATH_SLOTS 65536
#define CERTAIN_WAIT_NS MS
#define CROWD 16 /* events without a stack in a row */

enum budget {
    BUDGET_NEW_PATHS,
    BUDGET_WHILE_FEW,
    BUDGET_PREEMPTIONS,
    BUDGET_BY_LENGTH,
    BUDGET_COUNT
};

struct budgets {
    __u64 spent_until_ns[BUDGET_COUNT];
    __u32 refusals[BUDGET_COUNT]; /* since the last stack */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct budgets);
} cpu_budgets SEC(".maps");

struct known_paths {
    __u32 tags[KNOWN_PATH_SLOTS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct known_paths);
} known_paths SEC(".maps");

/* `use` keeps apart the things that a thread does from one place. */
static __always_inline struct kernel_path path_of(const struct recorded_thread *state,
                                                  struct user_state user, __u32 use)
{
    const __u64 coarse = mix(mix(mix((__u64)state->event.tid << 32 | use, user.syscall), user.pc),
                             user.stack_pointer);
    const __u32 returns =
        hash_return_addresses(user.stack_pointer, state->code_start, state->code_end);
    return (struct kernel_path){(__u32)mix(coarse, returns ^ python_place()), (__u32)coarse};
}

static __always_inline __u64 debt_ns(const struct budgets *budgets, enum budget budget,
                                     __u64 now_ns)
{
    const __u64 until_ns = budgets->spent_until_ns[budget];
    return until_ns > now_ns ? until_ns - now_ns : 0;
}

/* A budget allows a stack every `pace_ns`, and saves up to `burst` of them. */
static __always_inline bool spend(enum budget budget, __u64 now_ns, __u64 pace_ns, __u64 burst)
{
    struct budgets *budgets = only_entry(&cpu_budgets);
    if (!budgets || debt_ns(budgets, budget, now_ns) > burst * pace_ns)
        return false;
    budgets->spent_until_ns[budget] = now_ns + debt_ns(budgets, budget, now_ns) + pace_ns;
    return true;
}

/* Where most go without a stack anyway, more stacks add little but cost. */
static __always_inline bool spend_while_few(enum budget budget, __u64 now_ns)
{
    enum {
        PACE_NS = 4 * MS,
        BURST = 200,
        CROWDED_SLOWING = 5
    };
    struct budgets *budgets = only_entry(&cpu_budgets);
    if (!budgets)
        return false;
    if (!spend(budget, now_ns, PACE_NS, BURST)) {
        budgets->refusals[budget]++;
        return false;
    }
    if (budgets->refusals[budget] >= CROWD)
        budgets->spent_until_ns[budget] += (CROWDED_SLOWING - 1) * PACE_NS;
    budgets->refusals[budget] = 0;
    return true;
}

static __always_inline __u32 *slot_of(struct kernel_path path)
{
    struct known_paths *known = only_entry(&known_paths);
    return known ? &known->tags[path.fine % KNOWN_PATH_SLOTS] : 0;
}

static __always_inline void remember_path(struct kernel_path path)
{
    __u32 *slot = slot_of(path);
    if (slot)
        *slot = path.fine + control.epoch;
}

static __always_inline bool is_new_path(struct kernel_path path)
{
    const __u32 *slot = slot_of(path);
    return slot && *slot != path.fine + control.epoch;
}

static __always_inline bool deserves_stack(struct kernel_path path, enum budget otherwise,
                                           __u64 now_ns)
{
    if (is_new_path(path) && spend(BUDGET_NEW_PATHS, now_ns, 250 * US, 400))
        return true;
    return spend_while_few(otherwise, now_ns);
}

/*
 * A chance in proportion to the length. The length that is certain to win grows with the debt,
 * which holds the rate at one stack in 2 ms however many threads wait.
 */
static __always_inline bool wins_by_length(__u64 length_ns, __u64 now_ns)
{
    const struct budgets *budgets = only_entry(&cpu_budgets);
    if (!budgets)
        return false;
    const __u64 certain_us = (CERTAIN_WAIT_NS + debt_ns(budgets, BUDGET_BY_LENGTH, now_ns)) / US;
    return length_ns > (certain_us * bpf_get_prandom_u32() >> 32) * US &&
           spend(BUDGET_BY_LENGTH, now_ns, 2 * MS, 1000);
}
