/* Two threads each count their own events. See docs/tutorials/false-sharing.md. */
#include <pthread.h>
#include <stdio.h>

#define EVENTS 60000000

static _Alignas(128) struct {
    _Atomic long hits;
    _Atomic long misses;
} stats;

static void *count_hits(void *unused)
{
    for (long i = 0; i < EVENTS; i++)
        stats.hits++;
    return unused;
}

static void *count_misses(void *unused)
{
    for (long i = 0; i < EVENTS; i++)
        stats.misses++;
    return unused;
}

int main(void)
{
    pthread_t other;
    if (pthread_create(&other, NULL, count_misses, NULL) != 0)
        return 1;
    count_hits(NULL);
    pthread_join(other, NULL);
    printf("%ld hits, %ld misses\n", stats.hits, stats.misses);
    return 0;
}
