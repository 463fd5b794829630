/*
 * Two threads that hold one lock in turn. A thread, a function, the lock and a source line all look
 * like markup, and must stay text in a report.
 */
#include "tests/workloads/burn.h"

#include <pthread.h>

#define ROUNDS 30

/* The tests rename these two in the finished program, as no compiler would take such names. */
pthread_mutex_t markup_lock = PTHREAD_MUTEX_INITIALIZER;

NOINLINE void markup_function(void)
{
    BURN_MS(3); /* </script></template><img src=x onerror=alert(1)> */
}

NOINLINE void plain_function(void)
{
    BURN_MS(1);
}

NOINLINE void *take_turns(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&markup_lock);
        markup_function();
        pthread_mutex_unlock(&markup_lock);
        plain_function();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, take_turns, "</script><img>");
    pthread_create(&threads[1], NULL, take_turns, "<!--]]>\"&amp;");
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
