/*
 * The calling thread's stack. Unwinding at every call would change what is measured, so each stack
 * is unwound once, noting where its return addresses lie. It is known again by finding the same
 * addresses in the same places, which costs one load a frame. The thread must have a slot.
 */
#pragma once

#include "record/runtime/preload/runtime.h"

/*
 * An index into the slot's stacks, for the stack from `site` outwards. A thread gets the site alone
 * if it meets new stacks faster than the client's budget allows, or has already entered the
 * runtime.
 */
uint32_t stack_capture(struct runtime_thread *thread, uint64_t site, uint64_t now_ns);
/* After runtime_enter(): the page's number for a captured stack, or 0 if there is no room. */
uint16_t stack_in_page(struct runtime_thread *thread, uint32_t captured, struct page_stacks *page);

/* After runtime_enter(): the start of the function that holds a return address; 0 if that is not
 * known. */
uint64_t stack_function_of(struct runtime_thread *thread, uint64_t site);
