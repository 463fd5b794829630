/*
 * A program, or with -shared a library, whose time goes to a function named by -DHOT=NAME. Builds
 * differ in nothing else, so their addresses are the same. Usage: namesake MILLISECONDS [MARK]
 * It creates the file MARK once it runs.
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <stdlib.h>

#ifndef HOT
#define HOT hot
#endif

void run(double milliseconds);

NOINLINE static void HOT(double milliseconds)
{
    BURN_MS(milliseconds);
}

NOINLINE void run(double milliseconds)
{
    HOT(milliseconds);
}

NOINLINE int main(int count, char **arguments)
{
    if (count < 2 || (count > 2 && creat(arguments[2], 0666) < 0))
        return 2;
    run(atof(arguments[1]));
    return 0;
}
