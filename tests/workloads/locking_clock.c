/* Linked into a program with -rdynamic, it replaces the clock as time-faking libraries do. */
#include <pthread.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static pthread_mutex_t clock_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&clock_lock);
    *now = (struct timespec){.tv_sec = 1000 + clock};
    pthread_mutex_unlock(&clock_lock);
    return 0;
}
