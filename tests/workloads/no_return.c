/*
 * A call that never returns, followed by a piece of another function with a larger frame. Built
 * without frame information, the code after the call misleads about the size of its own frame.
 */
#include "tests/workloads/burn.h"

#include <stdlib.h>

#ifndef LARGE_BYTES
#define LARGE_BYTES 64
#endif
#define COLD __attribute__((cold))

static volatile unsigned long sink;

NOINLINE static void hot(void)
{
    BURN_MS(40);
}

/* The C library's, declared so that its call is moved out of line. */
COLD _Noreturn void leave(int status) __asm__("exit");

COLD NOINLINE static void complain(const volatile char *text)
{
    sink += *text;
}

/* Not static, so that their cold pieces lie in this order. */
NOINLINE void small(int fails)
{
    if (fails)
        leave(0);
    sink += clock();
}

NOINLINE void large(int fails)
{
    volatile char text[LARGE_BYTES] = {0};
    if (fails)
        complain(text);
    sink += clock() + text[1];
}

NOINLINE static void middle(void)
{
    volatile char zeros[200] = {0};
    small(1);
    sink += zeros[0];
}

int main(void)
{
    atexit(hot);
    large(0);
    middle();
    return 1;
}
