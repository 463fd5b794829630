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

INLINE struct frame_start frame_here(void)
{
    struct frame_start start;
    /* Asking for the frame's address makes the function keep a frame pointer. */
    start.fp = __builtin_frame_address(0);
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %0\n\tmov %%rsp, %1" : "=r"(start.address), "=r"(start.sp));
#else
    __asm__ volatile("adr %0, . + 4\n\tmov %1, sp" : "=r"(start.address), "=r"(start.sp));
#endif
    return start;
}

/* After heap_enter(), in a thread with a slot. Fills its `returns`, without the library's own. */
struct callers callers_from(const struct frame_start *start);

INLINE struct callers callers_capture(void)
{
    const struct frame_start start = frame_here();
    return callers_from(&start);
}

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
