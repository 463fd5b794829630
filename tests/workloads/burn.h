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

struct burn {
    uint64_t clock_ns, shortest_round_ns, done_ns;
};

/*
 * A hypervisor can stop the CPU without reporting it as stolen. The thread's clock then jumps, and
 * no samples are taken, so a round counts for little more than the shortest one.
 */
static inline uint64_t burn_end_round(struct burn *burn)
{
    const uint64_t round_ns = thread_cpu_ns() - burn->clock_ns;
    burn->clock_ns += round_ns;
    if (round_ns < burn->shortest_round_ns)
        burn->shortest_round_ns = round_ns;
    const uint64_t limit_ns = 4 * burn->shortest_round_ns + 2000000;
    return burn->done_ns += round_ns < limit_ns ? round_ns : limit_ns;
}

/* A macro, so that the time falls on the caller's own line, and not in an inlined function. */
#define BURN_MS(milliseconds)                                      \
    do {                                                           \
        const uint64_t total_ns_ = (uint64_t)((milliseconds)*1e6); \
        struct burn burn_ = {thread_cpu_ns(), UINT64_MAX, 0};      \
        do {                                                       \
            for (uint32_t spin_ = 0; spin_ < SPINS; spin_++)       \
                __asm__ volatile("" : "+r"(spin_));                \
        } while (burn_end_round(&burn_) < total_ns_);              \
    } while (0)
