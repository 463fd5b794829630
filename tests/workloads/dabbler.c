/* The thread "busy" burns 500 ms of CPU time. Meanwhile "dabbler" burns 1 ms, and later 0.2 more.
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <unistd.h>

static NOINLINE void *dabble(void *unused)
{
    pthread_setname_np(pthread_self(), "dabbler");
    BURN_MS(1);
    usleep(350000);
    BURN_MS(0.2);
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, dabble, NULL) != 0)
        return 1;
    pthread_setname_np(pthread_self(), "busy");
    BURN_MS(500);
    return pthread_join(thread, NULL);
}
