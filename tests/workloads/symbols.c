/*
 * Functions for the tests of names and lines. With -DLIBRARY it is a library that exports run();
 * with -DCALLER, the program that calls it; with -DTWIN, a second file with its own work().
 */
#include "tests/workloads/burn.h"

#include <stdlib.h>

#ifndef SHARE_MS
#define SHARE_MS 30
#endif

void run(void);
void run_twin(void) __attribute__((weak));
void exported(void);

#ifndef CALLER
static NOINLINE void work(void)
{
    BURN_MS(SHARE_MS);
}
#endif

#if defined(TWIN)
void run_twin(void)
{
    work();
}
#elif !defined(CALLER)
NOINLINE void exported(void)
{
    BURN_MS(SHARE_MS);
}

static NOINLINE void hot(void)
{
    BURN_MS(3 * SHARE_MS); /* line of hot */
}

ALWAYS_INLINE void inner(void)
{
    BURN_MS(SHARE_MS); /* line of inner */
}

static NOINLINE void outer(void)
{
    inner(); /* call of inner */
}

NOINLINE void public_name(void);
NOINLINE void public_name(void)
{
    BURN_MS(SHARE_MS);
}
void _internal(void) __attribute__((alias("public_name")));
void fallback(void) __attribute__((weak, alias("public_name")));
static void a(void) __attribute__((used, alias("public_name")));

static volatile int unlikely = 1;

static __attribute__((cold)) NOINLINE void complain(void)
{
    unlikely++;
}

/* gcc moves the second half into two_parts.cold. */
static NOINLINE void two_parts(void)
{
    BURN_MS(SHARE_MS);
    if (unlikely) {
        complain();
        BURN_MS(SHARE_MS);
    }
}

NOINLINE void run(void)
{
    exported();
    hot();
    outer();
    _internal();
    two_parts();
    work();
    if (run_twin)
        run_twin();
}
#endif

#if !defined(LIBRARY) && !defined(TWIN)
int main(void)
{
    run();
    return EXIT_SUCCESS;
}
#endif
