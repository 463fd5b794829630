#include "record/heap/preload/guard_reports.h"

#include "record/heap/preload/callers.h"
#include "record/heap/preload/guard_state.h"

static void copy_returns(struct guard_stack *to, uint64_t shape, const uint64_t *returns)
{
    const size_t depth = MIN(shape % STACK_IS_WHOLE, STACK_DEPTH_LIMIT);
    to->shape = depth | (shape & STACK_IS_WHOLE);
    for (size_t i = 0; i < depth; i++)
        to->returns[i] = LOAD(returns[i]);
}

void guard_capture(struct guard_stack *stack, uint64_t instruction)
{
    stack->shape = instruction != 0;
    stack->returns[0] = instruction + 1; /* as if it were a return address */
    if (LOAD(heap_self.inside) || !runtime_slot(&heap_self.runtime) || !heap_enter())
        return;
    const struct callers callers = callers_capture();
    const uint64_t *returns = ((const struct heap_slot *)heap_self.runtime.slot)->returns;
    size_t first = instruction && is_own_address(instruction); /* only the signal's own frame */
    while (instruction && !is_own_address(instruction) && first < callers.depth &&
           returns[first] != instruction + 1)
        first++;
    if (first < callers.depth) {
        const size_t depth = callers.depth - first;
        copy_returns(stack,
                     depth > STACK_DEPTH_LIMIT ? STACK_DEPTH_LIMIT
                                               : depth | callers.whole * STACK_IS_WHOLE,
                     returns + first);
    }
    heap_leave();
}

static bool is_after_the_fact(enum error_moment moment)
{
    return moment == CAUGHT_AT_FREE || moment == CAUGHT_AT_EXIT;
}

static uint64_t mix_stack(uint64_t hash, const struct guard_stack *stack)
{
    for (size_t i = 0; i < MIN(stack->shape % STACK_IS_WHOLE, STACK_DEPTH_LIMIT); i++)
        hash = (hash + stack->returns[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash * 3 + 1;
}

static OUT_OF_LINE uint64_t key_of(const struct guard_report *report)
{
    const uint64_t seed =
        (uint64_t)report->pid << 16 | report->finding.kind << 8 | report->finding.access;
    const uint64_t hash = mix_stack(
        mix_stack(mix_stack(seed, &report->access), &report->allocation), &report->release);
    return hash * UINT64_C(0x9e3779b97f4a7c15) & ~REPORT_COUNT_MASK;
}

static bool change_state(uint64_t *state, uint64_t from, uint64_t to)
{
    return __atomic_compare_exchange_n(state, &from, to, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* Or GUARD_REPORT_LIMIT. */
static size_t take_entry(struct guard_shared *shared)
{
    size_t index = 0;
    while (index < GUARD_REPORT_LIMIT &&
           !change_state(&shared->states[index], 0, REPORT_BEING_WRITTEN))
        index++;
    return index;
}

static bool count_again(struct guard_shared *shared, uint64_t key)
{
    for (uint64_t *state = shared->states; state < shared->states + GUARD_REPORT_LIMIT; state++)
        for (uint64_t seen; (seen = LOAD(*state)) > key && seen < (key | REPORT_COUNT_MASK);)
            if (change_state(state, seen, seen + 1))
                return true;
    return false;
}

static OUT_OF_LINE void publish(struct guard_shared *shared, size_t index,
                                const struct guarded_block *block)
{
    struct guard_report *report = &shared->reports[index];
    if (block) {
        copy_returns(&report->allocation, block->allocation.shape, block->allocation.returns);
        copy_returns(&report->release, block->release.shape, block->release.returns);
    }
    report->pid = (uint32_t)SYSTEM_CALL(getpid, 0);
    report->tid = (uint32_t)SYSTEM_CALL(gettid, 0);
    report->clock_ns = system_now_ns();
    const uint64_t key = key_of(report);
    STORE_RELEASE(shared->states[index], count_again(shared, key) ? 0 : key | 1);
}

void guard_report(const struct guard_finding *finding, const struct guarded_block *block,
                  uint64_t instruction)
{
    struct guard_shared *shared = guard_shared();
    const size_t index = runtime_process.foreign ? GUARD_REPORT_LIMIT : take_entry(shared);
    if (index == GUARD_REPORT_LIMIT) {
        GUARD_COUNT(shared, lost_errors, 1);
        return;
    }
    struct guard_report *report = &shared->reports[index];
    report->finding = *finding;
    report->access.shape = report->allocation.shape = report->release.shape = 0;
    if (!is_after_the_fact(finding->moment))
        guard_capture(&report->access, instruction);
    publish(shared, index, block);
}

void guard_report_access(const struct guard_place *place, uintptr_t address,
                         enum memory_access access, enum error_moment moment, uint64_t instruction)
{
    struct guarded_block *block = place->block;
    if (__atomic_exchange_n(&block->has_failed, true, __ATOMIC_RELAXED))
        return;
    const int64_t offset = (int64_t)(address - (uintptr_t)block->start);
    const bool is_freed =
        LOAD_ACQUIRE(place->status->state) != PLACE_LIVE && !is_after_the_fact(moment);
    const enum memory_error_kind kind = is_freed     ? MEMORY_USE_AFTER_FREE
                                        : offset < 0 ? MEMORY_UNDERFLOW
                                                     : MEMORY_OVERFLOW;
    guard_report(&(struct guard_finding){block->size, offset, kind, access, moment}, block,
                 instruction);
}
