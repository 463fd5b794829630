/* A hot function that holds instructions of newer CPUs, and never runs them. */
#include "tests/workloads/burn.h"

static volatile int never;

static NOINLINE void extended(void)
{
    BURN_MS(50);
    if (never)
#ifdef __x86_64__
        __asm__ volatile("vfmadd231ps (%rax){1to16}, %zmm1, %zmm2{%k1}");
#else
        __asm__ volatile(".arch armv8.2-a+sve\n"
                         "fmla z0.s, p0/m, z1.s, z2.s\n"
                         "ldaddal w0, w1, [x2]\n"
                         "ldaxr w0, [x2]");
#endif
}

int main(void)
{
    extended();
    return 0;
}
