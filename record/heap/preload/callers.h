/*
 * The calling thread's whole stack, at a few nanoseconds a frame. The runtime's way, of knowing a
 * few dozen stacks again, suits locks; allocations come from too many. So here it is the step out
 * of each return address that is worked out once, and kept for all threads.
 */
#pragma once

#include "record/heap/preload/state.h"

struct callers {
    uint64_t hash; /* of the addresses, and of which libraries have been unloaded */
    uint32_t depth;
    bool whole;
};

/* After heap_enter(), in a thread with a slot. Fills its `returns`, without the library's own. */
struct callers callers_capture(void);
/* A library is gone, so its addresses may come to mean something else. */
void callers_forget_code(void);

/* The library's own code. gcc forgets the visibility of a name that is given so. */
__asm__(".hidden __ehdr_start, __etext");
extern INTERNAL const char own_start[] __asm__("__ehdr_start");
extern INTERNAL const char own_end[] __asm__("__etext");

INLINE bool is_own_address(uintptr_t address)
{
    return address - (uintptr_t)own_start < (uintptr_t)own_end - (uintptr_t)own_start;
}
