#include "record/heap/preload/callers.h"

#include "record/heap/preload/frame_rules.h"
#include "record/heap/preload/real.h"
#include "record/runtime/preload/side_stack.h"

#include <unwind.h>

#define STEP_BITS 15
#define STEP_WAYS 4
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
/* Without the bits that pointer authentication signs. */
#define CODE_ADDRESS(word) ((word) & ((UINT64_C(1) << 48) - 1))

/* Threads write these without a lock. An entry that two have mixed up matches no address. */
static struct known_step {
    uint64_t check; /* the key, exclusive-or the step */
    uint64_t step;
} known_steps[(1 << STEP_BITS) + STEP_WAYS];

/* In the bits that no code address has. */
static uint64_t code_generation;

struct callers_walk {
    uintptr_t address;
    const uint64_t *sp, *fp;
    struct heap_slot *slot;
    struct callers callers;
};

void callers_forget_code(void)
{
    __atomic_fetch_add(&code_generation, UINT64_C(1) << 48, __ATOMIC_RELAXED);
}

INLINE struct known_step *ways_of(uintptr_t address)
{
    return &known_steps[address * GOLDEN >> (64 - STEP_BITS)];
}

INLINE union frame_step recall_step(uintptr_t address, uint64_t generation)
{
    const struct known_step *ways = ways_of(address);
    for (size_t i = 0; i < STEP_WAYS; i++) {
        const uint64_t step = LOAD(ways[i].step);
        if (LIKELY((LOAD(ways[i].check) ^ step) == (address | generation)))
            return (union frame_step){.bits = step};
    }
    return (union frame_step){.kind = STEP_UNKNOWN};
}

static union frame_step learn_step(uintptr_t address, uint64_t generation)
{
    static uint32_t evictions;
    union frame_step step = frame_step_at(address);
    if (step.kind == STEP_NO_TABLE && address_span_holds(real.loader, address))
        step.kind = STEP_ROOT; /* its entry point, which runs the libraries' constructors */
    struct known_step *ways = ways_of(address);
    size_t way = 0;
    while (way < STEP_WAYS && LOAD(ways[way].step) &&
           (LOAD(ways[way].check) ^ LOAD(ways[way].step)) >> 48 == generation >> 48)
        way++;
    if (way == STEP_WAYS)
        way = __atomic_fetch_add(&evictions, 1, __ATOMIC_RELAXED) % STEP_WAYS;
    STORE(ways[way].step, step.bits);
    STORE(ways[way].check, (address | generation) ^ step.bits);
    return step;
}

/* False once there is no more room. */
INLINE bool add_return(struct callers *callers, uint64_t *returns, uintptr_t address)
{
    if (is_own_address(address))
        return true;
    if (callers->depth == HEAP_DEPTH_LIMIT)
        return false;
    returns[callers->depth++] = address;
    callers->hash = ((callers->hash << 29 | callers->hash >> 35) ^ address) * GOLDEN;
    return true;
}

/* Going by the place on the stack, the processor need not wait for the address to be loaded. */
INLINE union frame_step find_step(const struct callers_walk *walk, uint64_t generation, bool learns)
{
    struct recent_step *recent = &walk->slot->recent[(uintptr_t)walk->sp / 16 % RECENT_STEP_LIMIT];
    if (LIKELY(recent->key == (walk->address | generation)))
        return (union frame_step){.bits = recent->step};
    union frame_step step = recall_step(walk->address, generation);
    if (learns && step.kind == STEP_UNKNOWN)
        step = learn_step(walk->address, generation);
    if (step.kind != STEP_UNKNOWN)
        *recent = (struct recent_step){walk->address | generation, step.bits};
    return step;
}

/* Goes as far as it can, and returns the kind of step at which it stopped. */
INLINE enum step_kind advance(struct callers_walk *state, bool learns)
{
    const uint64_t generation = LOAD(code_generation);
    struct callers_walk walk = *state;
    union frame_step step;
    for (;;) {
        step = find_step(&walk, generation, learns);
        if (step.kind != STEP_FROM_SP && step.kind != STEP_FROM_FP)
            break;
        const uint64_t *top = (step.kind == STEP_FROM_SP ? walk.sp : walk.fp) + step.top;
        if (UNLIKELY((uintptr_t)top - (uintptr_t)walk.sp - 1 >= STEP_WORD_LIMIT * sizeof(*top))) {
            step.kind = STEP_INTRICATE; /* it leads to another stack */
            break;
        }
        walk.sp = top;
        walk.address = CODE_ADDRESS(*(top - step.return_below_top));
        if (step.fp_below_top)
            walk.fp = (const uint64_t *)*(top - step.fp_below_top);
        if (!walk.address || !add_return(&walk.callers, walk.slot->returns, walk.address)) {
            step.kind = walk.address ? STEP_NO_TABLE : STEP_ROOT;
            break;
        }
    }
    walk.callers.whole = step.kind == STEP_ROOT;
    *state = walk;
    return step.kind;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct callers_walk *walk = argument;
    int interrupted = 0;
    const uintptr_t address = CODE_ADDRESS(_Unwind_GetIPInfo(context, &interrupted));
    walk->callers.whole = !address;
    return address && add_return(&walk->callers, walk->slot->returns, address + (interrupted != 0))
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

static void finish_walk(void *argument)
{
    struct callers_walk *walk = argument;
    if (advance(walk, true) != STEP_INTRICATE)
        return;
    walk->callers = (struct callers){LOAD(code_generation)};
    _Unwind_Backtrace(visit_frame, walk);
}

struct callers callers_from(const struct frame_start *start)
{
    struct callers_walk walk = {start->address, start->sp, start->fp,
                                .slot = (struct heap_slot *)heap_self.runtime.slot,
                                .callers.hash = LOAD(code_generation)};
    for (size_t i = 0; UNLIKELY(!heap_self.knows_recent) && i < RECENT_STEP_LIMIT; i++)
        walk.slot->recent[i].key = 0;
    heap_self.knows_recent = true;
    const enum step_kind end = advance(&walk, false);
    if (UNLIKELY(end == STEP_UNKNOWN || end == STEP_INTRICATE))
        side_stack_run(heap_self.runtime.side_stack, finish_walk, &walk);
    return walk.callers;
}
