/*
 * A block must be aligned, and can touch only one of its guards. So a pattern is put beside it, and
 * a write that stops short of a guard is found when the block is freed, or at exit.
 */
#pragma once

#include "record/heap/preload/guard_pool.h"

void padding_fill(const struct guarded_block *block);
/* The changed byte that is nearest to the block, after it or else before it; or 0. */
uintptr_t padding_find_change(const struct guarded_block *block);
/* Reports a change. */
void padding_check(const struct guard_place *place, enum error_moment moment);
