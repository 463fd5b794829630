/*
 * random_walk MILLISECONDS [SEED]: burns that much CPU time under stacks that never repeat. Each is
 * 60 frames deep, and a random walk through the functions f0 to f7.
 */
#define SPINS 20000 /* less than lies between two samples at 10 kHz */
#include "tests/workloads/burn.h"

#include <stdlib.h>

#define STEPS 56 /* main and what starts it make up the rest */

static uint64_t state;
static void (*const functions[8])(int);

ALWAYS_INLINE uint64_t next_choice(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 61;
}

#define FUNCTION(name)                                    \
    static NOINLINE void name(int left)                   \
    {                                                     \
        if (left)                                         \
            functions[next_choice()](left - 1);           \
        else                                              \
            for (uint32_t spin = 0; spin < SPINS; spin++) \
                __asm__ volatile("" : "+r"(spin));        \
    }

FUNCTION(f0)
FUNCTION(f1)
FUNCTION(f2)
FUNCTION(f3)
FUNCTION(f4)
FUNCTION(f5)
FUNCTION(f6)
FUNCTION(f7)

static void (*const functions[8])(int) = {f0, f1, f2, f3, f4, f5, f6, f7};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    state = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    const uint64_t end_ns = thread_cpu_ns() + strtoull(argv[1], NULL, 10) * 1000000;
    while (thread_cpu_ns() < end_ns)
        for (int round = 0; round < 100; round++)
            functions[next_choice()](STEPS - 1);
    return 0;
}
