#include "record/runtime/preload/stacks.h"

#include "record/runtime/preload/python.h"
#include "record/runtime/preload/side_stack.h"

#include <string.h>
#include <unwind.h>

/* The last entry is for lone sites, so that they push out no stack. */
#define LONE_SITE (KNOWN_STACK_LIMIT - 1)
#define BURST_NS (200 * NS_PER_MS)
#define SEARCH_WORDS 32
#define FRAME_WORD_LIMIT (MIB / sizeof(uint64_t))
/* Without the bits that pointer authentication signs. */
#define CODE_ADDRESS(word) ((word) & ((UINT64_C(1) << 48) - 1))

struct caller_walk {
    struct known_stack *stack;
    const uint64_t *probe;
    const uint64_t *frame_bottom;
    uint64_t site;
    bool repeatable;
};

/* x86-64 keeps the return address at the top of a frame; AArch64 near either end. */
static const uint64_t *find_return(const uint64_t *bottom, const uint64_t *top, uint64_t address)
{
    if (top <= bottom || (size_t)(top - bottom) > FRAME_WORD_LIMIT)
        return NULL;
    const size_t reach = MIN((size_t)(top - bottom), SEARCH_WORDS);
    for (size_t i = 0; i < reach; i++) {
        if (CODE_ADDRESS(*(top - 1 - i)) == address)
            return top - 1 - i;
        if (CODE_ADDRESS(bottom[i]) == address)
            return bottom + i;
    }
    return NULL;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct caller_walk *walk = argument;
    struct known_stack *stack = walk->stack;
    int interrupted = 0;
    const uint64_t address = CODE_ADDRESS(_Unwind_GetIPInfo(context, &interrupted));
    const uint64_t *bottom = walk->frame_bottom, *top = (const uint64_t *)_Unwind_GetCFA(context);
    walk->frame_bottom = top;
    if (stack->shape == 0 && address != walk->site) /* still in this library */
        return _URC_NO_REASON;
    if (!address) {
        stack->shape |= STACK_IS_WHOLE;
        return _URC_END_OF_STACK;
    }
    if (stack->shape == STACK_DEPTH_LIMIT)
        return _URC_END_OF_STACK;

    const uint64_t *place =
        walk->repeatable && !interrupted ? find_return(bottom, top, address) : NULL;
    walk->repeatable = place != NULL;
    stack->places[stack->shape] = place ? (uint32_t)(place - walk->probe) : 0;
    stack->returns[stack->shape++] = address + (interrupted != 0);
    return _URC_NO_REASON;
}

/* Outwards, so that each load lies in a frame that the one before has shown to exist. */
static bool is_current(const struct known_stack *stack, const uint64_t *probe)
{
    for (size_t i = 0; i < stack->shape % STACK_IS_WHOLE && !(stack->returns[i] & PYTHON_WORD); i++)
        if (CODE_ADDRESS(probe[stack->places[i]]) != stack->returns[i])
            return false;
    return true;
}

static void set_lone_site(struct known_stack *stack, uint64_t site)
{
    stack->page_serial = 0;
    stack->shape = 1;
    stack->returns[0] = site;
}

static void walk_stack(void *walk)
{
    _Unwind_Backtrace(visit_frame, walk);
}

static OUT_OF_LINE void add_python(struct runtime_thread *thread, struct known_stack *stack)
{
    uint32_t depth = stack->shape % STACK_IS_WHOLE;
    bool is_whole = stack->shape & STACK_IS_WHOLE;
    memset(stack->places + depth, 0, (STACK_DEPTH_LIMIT - depth) * sizeof(stack->places[0]));
    python_stack_append(thread, stack->returns, &depth, &is_whole, STACK_DEPTH_LIMIT);
    stack->shape = depth | (is_whole ? STACK_IS_WHOLE : 0);
}

/* One native stack serves many of Python's. */
static OUT_OF_LINE uint64_t python_key(struct runtime_thread *thread)
{
    if (!runtime_enter(thread->slot))
        return 0;
    const uint64_t hash = python_stack_hash(thread, STACK_DEPTH_LIMIT);
    runtime_leave(thread->slot);
    return hash;
}

static uint32_t unwind(struct runtime_thread *thread, const uint64_t *probe, uint64_t site,
                       uint64_t key)
{
    const uint32_t index = thread->stack_count++ % LONE_SITE;
    struct known_stack *stack = &thread->slot->stacks[index];
    struct caller_walk walk = {stack, probe, probe, site, .repeatable = true};
    thread->slot->stack_keys[index] = 0;
    stack->shape = stack->page_serial = 0;
    side_stack_run(thread->side_stack, walk_stack, &walk);
    if (stack->shape == 0)
        set_lone_site(stack, site);
    else if (walk.repeatable)
        thread->slot->stack_keys[index] = key;
    thread->next_unwind_ns += (4 + stack->shape % STACK_IS_WHOLE) * runtime_client.frame_budget_ns;
    if (python_is_present())
        add_python(thread, stack);
    return index;
}

OUT_OF_LINE uint32_t stack_capture(struct runtime_thread *thread, uint64_t site, uint64_t now_ns)
{
    struct channel_slot *slot = thread->slot;
    const uint64_t *probe = __builtin_frame_address(0);
    const uint64_t key = site * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)probe +
                         (python_is_present() ? python_key(thread) : 0);
    site = CODE_ADDRESS(site);
    for (uint32_t i = 0; i < MIN(thread->stack_count, LONE_SITE); i++)
        if (slot->stack_keys[i] == key && is_current(&slot->stacks[i], probe))
            return i;

    if (thread->next_unwind_ns > now_ns + BURST_NS || !runtime_enter(slot)) {
        if (!thread->stack_count || slot->stacks[LONE_SITE].returns[0] != site)
            set_lone_site(&slot->stacks[LONE_SITE], site);
        return LONE_SITE;
    }
    thread->next_unwind_ns = MAX(thread->next_unwind_ns, now_ns);
    const uint32_t index = unwind(thread, probe, site, key);
    runtime_leave(slot);
    return index;
}

uint16_t stack_in_page(struct runtime_thread *thread, uint32_t captured, struct page_stacks *page)
{
    struct known_stack *stack = &thread->slot->stacks[captured];
    if (!page->serial)
        page->serial = ++thread->page_serial;
    if (stack->page_serial == page->serial)
        return stack->in_page;
    const size_t depth = stack->shape % STACK_IS_WHOLE, start = page->word_count;
    if (start + 1 + depth > STACK_WORD_LIMIT)
        return 0;
    page->words[start] = stack->shape;
    memcpy(&page->words[start + 1], stack->returns, depth * sizeof(uint64_t));
    page->word_count += 1 + depth;
    stack->page_serial = page->serial;
    stack->in_page = (uint16_t)(start + 1);
    return stack->in_page;
}

static void find_function(void *argument)
{
    void **site_and_function = argument;
    site_and_function[1] = _Unwind_FindEnclosingFunction(site_and_function[0]);
}

uint64_t stack_function_of(struct runtime_thread *thread, uint64_t site)
{
    void *site_and_function[2] = {(void *)(uintptr_t)site, NULL};
    side_stack_run(thread->side_stack, find_function, site_and_function);
    return (uintptr_t)site_and_function[1];
}
