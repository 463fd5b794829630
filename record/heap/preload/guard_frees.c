/* Frees of what no allocator gave out. They are reported, and the allocator then has its way. */
#include "record/heap/preload/callers.h"
#include "record/heap/preload/guard.h"
#include "record/heap/preload/guard_reports.h"
#include "record/runtime/preload/stacks.h"

#include <link.h>
#include <sys/auxv.h>

#define DEEPEST_STACK_BYTES (8 * MIB)
/* More than lies between our frame and where stack_capture() measures from. */
#define OWN_FRAMES_BYTES 160

static bool is_in_program(uintptr_t address)
{
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)auxiliary_value(AT_PHDR);
    if (!segments || segments->p_type != PT_PHDR)
        return false;
    const uintptr_t bias = (uintptr_t)segments - segments->p_vaddr;
    for (size_t i = auxiliary_value(AT_PHNUM); i-- > 0;)
        if (segments[i].p_type == PT_LOAD &&
            address - bias - segments[i].p_vaddr < segments[i].p_memsz)
            return true;
    return false;
}

/* By the callers' frames, as the stack may be a coroutine's, with the heap right above it. */
static OUT_OF_LINE bool is_on_stack(uintptr_t address)
{
    struct runtime_thread *thread = &heap_self.runtime;
    const size_t height = address - (uintptr_t)__builtin_frame_address(0);
    if (height > DEEPEST_STACK_BYTES || LOAD(heap_self.inside) || !runtime_slot(thread) ||
        !heap_enter())
        return false;
    const uint64_t site =
        callers_capture().depth ? ((struct heap_slot *)thread->slot)->returns[0] : 0;
    heap_leave();
    const struct known_stack *stack =
        &thread->slot->stacks[stack_capture(thread, site, system_now_ns())];
    for (size_t i = 1; i < MIN(stack->shape % STACK_IS_WHOLE, STACK_DEPTH_LIMIT); i++)
        if (height + OWN_FRAMES_BYTES < stack->places[i] * sizeof(uint64_t))
            return true;
    return false;
}

void guard_check_free(const void *pointer)
{
    static const struct guard_finding finding = {NOT_MEASURED, 0, MEMORY_INVALID_FREE, MEMORY_FREE,
                                                 CAUGHT_AT_ACCESS};
    if (guards_take_all() && (is_in_program((uintptr_t)pointer) || is_on_stack((uintptr_t)pointer)))
        guard_report(&finding, NULL, 0);
}
