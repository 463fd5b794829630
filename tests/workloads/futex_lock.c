/*
 * futex_lock SCENE: waits that owe nothing to the pthread functions.
 *   lock      two threads meet at a lock made of a futex
 *   pipe      a thread reads what a slow child writes
 *   stuck     prints "stuck" once a thread waits for a mutex that a sleeping thread keeps
 *   tangle    prints "tangled" once three threads wait for a mutex, a rwlock and a join in a cycle
 *   chatter   two threads make COUNT futex calls each, none of which sleeps
 *   scatter   the same, but each wait is at another word than the last
 */
#include "tests/workloads/burn.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

uint32_t gate, idle_word;
pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t ready;
static long call_count;

ALWAYS_INLINE void futex(uint32_t *word, int operation, uint32_t value)
{
    syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, NULL);
}

NOINLINE static void *pass_gate(void *unused)
{
    pthread_barrier_wait(&ready);
    for (int i = 0; i < 10; i++) {
        while (__atomic_exchange_n(&gate, 1, __ATOMIC_ACQUIRE))
            futex(&gate, FUTEX_WAIT, 1);
        usleep(10000);
        __atomic_store_n(&gate, 0, __ATOMIC_RELEASE);
        futex(&gate, FUTEX_WAKE, 1);
        usleep(2000);
    }
    return unused;
}

NOINLINE static void *stay_idle(void *unused)
{
    for (;;)
        futex(&idle_word, FUTEX_WAIT, 0);
    return unused;
}

NOINLINE static void *chatter(void *unused)
{
    for (long i = 0; i < call_count; i++)
        futex(&gate, i % 2 ? FUTEX_WAKE : FUTEX_WAIT, 1);
    return unused;
}

NOINLINE static void *scatter(void *unused)
{
    for (long i = 0; i < call_count; i++)
        futex(i % 2 ? &gate : &idle_word, FUTEX_WAIT, 1);
    return unused;
}

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    return thread;
}

static int run_two(void *(*run)(void *))
{
    const pthread_t first = start(run), second = start(run);
    return pthread_join(first, NULL) | pthread_join(second, NULL);
}

NOINLINE static int read_slowly(void)
{
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0) {
        usleep(400000);
        _exit(write(ends[1], &byte, 1) != 1);
    }
    const ssize_t size = read(ends[0], &byte, 1); /* read_slowly waits */
    return wait(NULL) < 0 || size != 1;
}

static void announce(const char *word)
{
    usleep(100000);
    puts(word);
    fflush(stdout);
}

NOINLINE static void *want_mutex(void *unused)
{
    pthread_rwlock_wrlock(&index_lock);
    pthread_barrier_wait(&ready);
    pthread_mutex_lock(&kept_lock); /* want_mutex waits */
    return unused;
}

NOINLINE static void *want_rwlock(void *unused)
{
    pthread_rwlock_rdlock(&index_lock);
    return unused;
}

/* Its frame can only be found from the frame pointer, which /proc does not show. */
NOINLINE static int keep_mutex(int joins)
{
    char *word = __builtin_alloca((size_t)joins + 16);
    memcpy(word, joins ? "tangled" : "stuck\0\0", 8);
    pthread_mutex_lock(&kept_lock);
    start(want_mutex);
    pthread_barrier_wait(&ready);
    const pthread_t reader = joins ? start(want_rwlock) : 0;
    announce(word);
    return joins ? pthread_join(reader, NULL) : (int)sleep(600);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    call_count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_barrier_init(&ready, NULL, 2);
    if (strcmp(scene, "lock") == 0) {
        start(stay_idle);
        return run_two(pass_gate);
    }
    if (strcmp(scene, "chatter") == 0)
        return run_two(chatter);
    if (strcmp(scene, "scatter") == 0)
        return run_two(scatter);
    if (strcmp(scene, "pipe") == 0)
        return read_slowly();
    if (strcmp(scene, "stuck") == 0 || strcmp(scene, "tangle") == 0)
        return keep_mutex(scene[0] == 't') != 0;
    return 2;
}
