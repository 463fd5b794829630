/* Burns CPU time as the thread's own clock counts it, so a busy machine changes no proportion. */
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline, disable_tail_calls))
#else
#define NOINLINE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifndef SPINS /* between two readings of the clock */
#define SPINS 200000
#endif

static inline uint64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A macro, so that the time falls on the caller's own line, and not in an inlined function. */
#define BURN_MS(milliseconds)                                                      \
    do {                                                                           \
        const uint64_t end_ns_ = thread_cpu_ns() + (uint64_t)((milliseconds)*1e6); \
        do {                                                                       \
            for (uint32_t spin_ = 0; spin_ < SPINS; spin_++)                       \
                __asm__ volatile("" : "+r"(spin_));                                \
        } while (thread_cpu_ns() < end_ns_);                                       \
    } while (0)
