/* Telling krecord of a memory error. All of it may be called from a signal handler. */
#pragma once

#include "record/heap/preload/guard_pool.h"

/* The calling thread's stack; or none. In a signal handler, from the instruction that faulted. */
void guard_capture(struct guard_stack *stack, uint64_t instruction);

/* `block` is NULL for an address that is in none, and `instruction` 0 if there was no fault. */
void guard_report(const struct guard_finding *finding, const struct guarded_block *block,
                  uint64_t instruction);

/*
 * Reports an access of the place that is known to be wrong, unless its block has failed before.
 * `address` is the first byte that is out of bounds or freed.
 */
void guard_report_access(const struct guard_place *place, uintptr_t address,
                         enum memory_access access, enum error_moment moment, uint64_t instruction);
