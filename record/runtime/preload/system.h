/*
 * The kernel, reached without the C library. A program may replace any function of that, and its
 * replacement may lock, allocate or lie about the time. None of this touches errno.
 */
#pragma once

#include "common/base/macros.h"
#include "record/runtime/preload/linkage.h"

#include <sys/syscall.h>
#include <time.h>

/* A failure is minus its errno. Arguments that are left out are 0. */
#define SYSTEM_CALL(name, ...) SYSTEM_CALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) system_call(number, a, b, c, d, e, f)

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long call __asm__("x8") = number;
    register long first __asm__("x0") = a;
    register long second __asm__("x1") = b;
    register long third __asm__("x2") = c;
    register long fourth __asm__("x3") = d;
    register long fifth __asm__("x4") = e;
    register long sixth __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
#endif
}

/* The result of a call that maps memory; or NULL. */
INLINE void *mapped_or_null(long result)
{
    return result < 0 ? NULL : (void *)result;
}

/* Until this has run, reading a clock takes a system call. */
void system_find_clock(void);
uint64_t system_clock_ns(clockid_t clock);

/* As getauxval(). */
unsigned long auxiliary_value(unsigned long type) __asm__("__wrap___getauxval");
size_t system_page_bytes(void);

/* The clock of every time in the channel. */
INLINE uint64_t system_now_ns(void)
{
    return system_clock_ns(CLOCK_MONOTONIC);
}
