/* What a fault in the pool means. */
#pragma once

#include "record/heap/preload/guard_pool.h"

#include <signal.h>

/*
 * For a SIGSEGV handler. If the fault is our doing, this reports the error and makes the page
 * accessible, so that the instruction can run again. False if it is the program's own affair.
 */
bool guard_absorb_fault(const siginfo_t *signal, const ucontext_t *context);
