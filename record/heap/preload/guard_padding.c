#include "record/heap/preload/guard_padding.h"

#include "record/heap/preload/guard_reports.h"
#include "record/heap/preload/guard_state.h"

#include <string.h>

#define PADDING_BYTES 64
#define PATTERN 0xfb /* which is in no UTF-8 text, and is no small number */

static size_t bytes_before(uintptr_t start)
{
    return MIN(start - page_below(start), PADDING_BYTES);
}

static size_t bytes_after(uintptr_t end)
{
    return MIN(page_above(end) - end, PADDING_BYTES);
}

void padding_fill(const struct guarded_block *block)
{
    char *end = block->start + block->size;
    const size_t before = bytes_before((uintptr_t)block->start);
    memset(block->start - before, PATTERN, before);
    memset(end, PATTERN, bytes_after((uintptr_t)end));
}

uintptr_t padding_find_change(const struct guarded_block *block)
{
    if (!block->is_padded)
        return 0;
    const volatile uint8_t *start = (uint8_t *)block->start, *end = start + block->size;
    const volatile uint8_t *found = NULL;
    STORE(guard_self.is_inspecting, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    for (size_t i = bytes_before((uintptr_t)start); i > 0; i--)
        found = *(start - i) != PATTERN ? start - i : found;
    for (size_t i = bytes_after((uintptr_t)end); i-- > 0;)
        found = end[i] != PATTERN ? end + i : found;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE(guard_self.is_inspecting, false);
    return (uintptr_t)found;
}

/* At exit another thread may meanwhile free the block, and even take its place again. */
void padding_check(const struct guard_place *place, enum error_moment moment)
{
    const uint32_t turn = LOAD(place->status->turn);
    const uintptr_t changed = padding_find_change(place->block);
    if (changed && (moment == CAUGHT_AT_FREE || (LOAD_ACQUIRE(place->status->state) == PLACE_LIVE &&
                                                 LOAD(place->status->turn) == turn)))
        guard_report_access(place, changed, MEMORY_WRITE, moment, 0);
}
