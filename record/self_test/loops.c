#include "record/self_test/loops.h"

#define OWN_FRAME __attribute__((noinline))

#ifdef __x86_64__

OWN_FRAME void self_test_retire(uint64_t rounds)
{
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 2\n"
                     "add %0, %%r8; nop; add %0, %%r9; nop\n"
                     "add %0, %%r10; nop; add %0, %%r11; nop\n"
                     ".endr\n"
                     "sub $1, %0; jnz 1b"
                     : "+r"(rounds)
                     :
                     : "r8", "r9", "r10", "r11", "cc");
}

OWN_FRAME void self_test_branch(const uint8_t *bytes, uint64_t count)
{
    __asm__ volatile(".p2align 6\n"
                     "1: cmpb $0, (%0); je 2f\n"
                     "add %1, %%r8\n"
                     "2: add $1, %0; sub $1, %1; jnz 1b"
                     : "+r"(bytes), "+r"(count)
                     :
                     : "r8", "cc", "memory");
}

OWN_FRAME void self_test_chase(void *const *start, uint64_t steps)
{
    __asm__ volatile("1: mov (%0), %0; sub $1, %1; jnz 1b"
                     : "+r"(start), "+r"(steps)
                     :
                     : "cc", "memory");
}

#else

OWN_FRAME void self_test_retire(uint64_t rounds)
{
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 2\n"
                     "add x9, x9, %0; nop; add x10, x10, %0; nop\n"
                     "add x11, x11, %0; nop; add x12, x12, %0; nop\n"
                     ".endr\n"
                     "subs %0, %0, #1; b.ne 1b"
                     : "+r"(rounds)
                     :
                     : "x9", "x10", "x11", "x12", "cc");
}

OWN_FRAME void self_test_branch(const uint8_t *bytes, uint64_t count)
{
    __asm__ volatile(".p2align 6\n"
                     "1: ldrb w9, [%0], #1; cbz w9, 2f\n"
                     "add x10, x10, %1\n"
                     "2: subs %1, %1, #1; b.ne 1b"
                     : "+r"(bytes), "+r"(count)
                     :
                     : "x9", "x10", "cc", "memory");
}

OWN_FRAME void self_test_chase(void *const *start, uint64_t steps)
{
    __asm__ volatile("1: ldr %0, [%0]; subs %1, %1, #1; b.ne 1b"
                     : "+r"(start), "+r"(steps)
                     :
                     : "cc", "memory");
}

#endif
