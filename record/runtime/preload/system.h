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
#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

INLINE long system_call(long number, const long arguments[6])
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long call __asm__("x8") = number;
    register long first __asm__("x0") = arguments[0];
    register long second __asm__("x1") = arguments[1];
    register long third __asm__("x2") = arguments[2];
    register long fourth __asm__("x3") = arguments[3];
    register long fifth __asm__("x4") = arguments[4];
    register long sixth __asm__("x5") = arguments[5];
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

/* The clock of every time in the channel. */
INLINE uint64_t system_now_ns(void)
{
    return system_clock_ns(CLOCK_MONOTONIC);
}
