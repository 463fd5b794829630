/* Allocates what the tally counts, and locks, wherever a client of the runtime may be called. */
#include "tests/tally/preload/shared.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

static APART void allocate_times(int times)
{
    for (int i = 0; i < times; i++) {
        pthread_mutex_lock(&heap_lock);
        void *volatile block = malloc(TALLIED_BYTES);
        pthread_mutex_unlock(&heap_lock);
        free(block);
    }
}

/* The empty statement keeps the function in the stack. */
#define DEFINE_CALLER(name, times) \
    static APART void name(void)   \
    {                              \
        allocate_times(times);     \
        __asm__ volatile("");      \
    }

DEFINE_CALLER(before_constructors, 3)
DEFINE_CALLER(in_thread, 50)
DEFINE_CALLER(in_child, 700)
DEFINE_CALLER(over_several_pages, 1000)

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_constructors;

static void *run_thread(void *unused)
{
    in_thread();
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run_thread, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    for (int i = 0; i < 4; i++) {
        over_several_pages();
        usleep(100000);
    }
    int status;
    return wait(&status) < 0 || status != 0;
}
