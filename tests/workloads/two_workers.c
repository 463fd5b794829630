/* two_workers MILLISECONDS: the threads "long" and "short" burn 75% and 25% of that CPU time. */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdlib.h>

static NOINLINE void *long_work(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "long");
    BURN_MS(*(const double *)milliseconds * 0.75);
    return NULL;
}

static NOINLINE void *short_work(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "short");
    BURN_MS(*(const double *)milliseconds * 0.25);
    return NULL;
}

int main(int argc, char **argv)
{
    double milliseconds = argc > 1 ? strtod(argv[1], NULL) : 1000;
    pthread_t threads[2];
    if (pthread_create(&threads[0], NULL, long_work, &milliseconds) != 0 ||
        pthread_create(&threads[1], NULL, short_work, &milliseconds) != 0)
        return 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
