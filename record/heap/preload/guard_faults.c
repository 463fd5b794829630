#include "record/heap/preload/guard_faults.h"

#include "record/heap/preload/guard_padding.h"
#include "record/heap/preload/guard_reports.h"
#include "record/heap/preload/guard_state.h"

#ifdef __x86_64__
static uint64_t instruction_of(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static enum memory_access access_of(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & 2 ? MEMORY_WRITE : MEMORY_READ;
}
#else
static uint64_t instruction_of(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* By the bit WnR of the exception syndrome, which is in one of the records after the registers. */
static enum memory_access access_of(const ucontext_t *context)
{
    const unsigned char *records = context->uc_mcontext.__reserved;
    for (size_t at = 0;
         at + sizeof(struct esr_context) <= sizeof(context->uc_mcontext.__reserved);) {
        const struct esr_context *record = (const struct esr_context *)(records + at);
        if (record->head.magic == ESR_MAGIC)
            return record->esr >> 6 & 1 ? MEMORY_WRITE : MEMORY_READ;
        if (!record->head.size)
            break;
        at += record->head.size;
    }
    return MEMORY_ACCESS_UNKNOWN;
}
#endif

static bool is_on_pages_of(const struct guarded_block *block, uintptr_t address)
{
    const uintptr_t start = (uintptr_t)block->start;
    return address >= page_below(start) && address < page_above(start + block->size);
}

/* An overflow may jump over its own guard, or run on through it. */
static struct guard_place place_to_blame(const struct guard_place *place, uintptr_t address)
{
    const uintptr_t start = (uintptr_t)place->block->start;
    const struct guard_place before = !start || address < (uintptr_t)place->pages
                                          ? pool_place_before(place)
                                          : (struct guard_place){0};
    if (!before.status || !start)
        return start ? *place : before;
    const uintptr_t end = page_above((uintptr_t)before.block->start + before.block->size);
    const bool runs_on =
        LOAD(before.block->has_failed) && address - page_below(address) < guard_page_bytes / 2;
    if (!runs_on && address - end > start - address)
        return *place;
    STORE(place->block->has_failed, true); /* its padding is next in the way */
    return before;
}

/* Where the padding has changed too, the overrun began there. */
static void report(const struct guard_place *place, uintptr_t address, const ucontext_t *context)
{
    const struct guarded_block *block = place->block;
    const uintptr_t start = (uintptr_t)block->start;
    const uintptr_t changed =
        LOAD_ACQUIRE(place->status->state) == PLACE_LIVE && !LOAD(block->has_failed)
            ? padding_find_change(block)
            : 0;
    guard_report_access(place,
                        changed && (changed < start) == (address < start) ? changed : address,
                        access_of(context), CAUGHT_AT_ACCESS, instruction_of(context));
}

bool guard_absorb_fault(const siginfo_t *signal, const ucontext_t *context)
{
    const uintptr_t address = (uintptr_t)signal->si_addr;
    const struct guard_place place = pool_place_at(address);
    if (signal->si_code != SEGV_ACCERR || !place.status)
        return false;
    const enum place_state state = LOAD_ACQUIRE(place.status->state);
    const bool is_judged = state != PLACE_TAKEN && !LOAD(guard_self.is_inspecting);
    const bool is_allowed =
        is_judged && state == PLACE_LIVE && is_on_pages_of(place.block, address);
    /* The place has just been given out again; or the page is protected by the program, or not
     * code. */
    if (is_allowed || page_below(address) == page_below(instruction_of(context))) {
        const bool is_first = guard_self.retried_address != address;
        guard_self.retried_address = is_first ? address : 0;
        return is_first;
    }
    const struct guard_place blamed =
        is_judged ? place_to_blame(&place, address) : (struct guard_place){0};
    if (blamed.status)
        report(&blamed, address, context);
    const bool is_late_use = state == PLACE_FREED && is_on_pages_of(place.block, address);
    return place_open(&place, address, 1) &&
           (!is_late_use || place_open(&place, (uintptr_t)place.block->start, place.block->size));
}
