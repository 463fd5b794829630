/*
 * The calling thread's stack. Unwinding at every contention would change the contention, so each
 * stack is unwound once, noting where its return addresses lie. It is known again by finding the
 * same addresses in the same places, which costs one load a frame.
 */
#pragma once

#include "record/preload/state.h"

/*
 * An index into slot->stacks, for the stack from `site` outwards. A thread that meets new stacks
 * faster than its budget allows gets the site alone.
 */
uint32_t stack_capture(struct shared_slot *slot, uint64_t site, uint64_t now_ns);
