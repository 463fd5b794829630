/* Two threads count events under one mutex. See docs/tutorials/mutex-to-atomic.md. */
#include <pthread.h>
#include <stdio.h>

#define THREADS 2
#define EVENTS 10000000

pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *count_events(void *unused)
{
    for (long i = 0; i < EVENTS; i++) {
        pthread_mutex_lock(&total_lock);
        total++;
        pthread_mutex_unlock(&total_lock);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, count_events, NULL) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld events\n", total);
    return 0;
}
