#include "record/heap/preload/sampling.h"

#define LOG_BITS 24
#define LN_2 UINT64_C(2977044472) /* times 2^32 */
#define ONE_BITS 62
#define ONE (UINT64_C(1) << ONE_BITS)
#define HALVINGS 10
/* A block of so many intervals is missed once in 10^10 times. */
#define CERTAIN_INTERVALS 23

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* -log2(fraction / 2^64), times 2^LOG_BITS. Squaring doubles a logarithm, and shows its next bit.
 */
static uint64_t negative_log2(uint64_t fraction)
{
    const int zeros = __builtin_clzll(fraction);
    uint64_t mantissa = fraction << zeros >> 32, log = 0;
    for (size_t i = 0; i < LOG_BITS; i++) {
        mantissa = mantissa * mantissa >> 31;
        const uint64_t bit = mantissa >> 32;
        log = log << 1 | bit;
        mantissa >>= bit;
    }
    return ((uint64_t)(zeros + 1) << LOG_BITS) - log;
}

uint64_t sampling_gap(uint64_t *random, uint64_t interval_bytes)
{
    const uint64_t intervals = negative_log2(next_random(random) | 1) * LN_2;
    return 1 + (uint64_t)((__uint128_t)intervals * interval_bytes >> (LOG_BITS + 32));
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    return (uint64_t)((__uint128_t)a * b >> ONE_BITS);
}

struct block_weight sampling_weight(uint64_t size, uint64_t interval_bytes)
{
    if (!size || size >= CERTAIN_INTERVALS * interval_bytes)
        return (struct block_weight){COUNT_PARTS, size};
    /* exp(-x) is the series for a 1024th of x, squared ten times. */
    const uint64_t x = (uint64_t)(((__uint128_t)size << (ONE_BITS - HALVINGS)) / interval_bytes);
    uint64_t missed = ONE - x + multiply(x, x) / 2 - multiply(multiply(x, x), x) / 6;
    for (size_t i = 0; i < HALVINGS; i++)
        missed = multiply(missed, missed);
    const uint64_t chance = ONE - missed;
    return (struct block_weight){(uint64_t)(((__uint128_t)COUNT_PARTS << ONE_BITS) / chance),
                                 (uint64_t)(((__uint128_t)size << ONE_BITS) / chance)};
}
