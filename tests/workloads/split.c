/* split [MILLISECONDS]: spends 75% of its CPU time in hot() and 25% in warm(). */
#include "tests/workloads/burn.h"

#include <stdlib.h>

static NOINLINE void hot(double milliseconds)
{
    BURN_MS(milliseconds); /* hot line */
}

static NOINLINE void warm(double milliseconds)
{
    BURN_MS(milliseconds); /* warm line */
}

static NOINLINE void run(double milliseconds)
{
    hot(milliseconds * 0.75);  /* hot call */
    warm(milliseconds * 0.25); /* warm call */
}

int main(int argc, char **argv)
{
    run(argc > 1 ? strtod(argv[1], NULL) : 1000);
    return 0;
}
