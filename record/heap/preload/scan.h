/*
 * Finds the blocks that nothing points to, as a process exits in exact mode. Any aligned word that
 * holds an address within a block keeps it. The scan only reads: it stops no thread, sends no
 * signal and calls no allocator. Other threads wait if they allocate or free meanwhile. All that
 * it leaves in the ledger is a count and a sum for each site.
 */
#pragma once

#include <stdint.h>

/* If that function is on the stack, its frame and those that it called hold nothing. Or 0. */
void scan_for_leaks(uintptr_t exit_function);
