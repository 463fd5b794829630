/* One thread sleeps for 100 ms with a mutex that another one wants. */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int started;

static NOINLINE void *contender(void *unused)
{
    started = 1;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static NOINLINE void sleeper(void)
{
    for (int i = 0; i < 10; i++)
        usleep(10000); /* sleep line */
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    if (pthread_create(&thread, NULL, contender, NULL) != 0)
        return 1;
    while (!started)
        continue;
    sleeper();
    pthread_mutex_unlock(&mutex);
    return pthread_join(thread, NULL);
}
