/*
 * service MODE [NUMBER]: what a long recording meets. It makes the file `ready` once it is set up.
 *
 *     idle        sleeps, but acts on each of the files `burn`, `grow` and `stall` as it appears
 *     blocked MS  one thread waits that long for a mutex, and prints the nanoseconds that it took
 *     churn MS    starts a thread and a process this often, for ever
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROWTH_BYTES (64 << 20)

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static long long waited_ns;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static NOINLINE void serve(double milliseconds)
{
    BURN_MS(milliseconds);
}

static NOINLINE void *await_ledger(void *unused)
{
    const long long start_ns = now_ns();
    pthread_mutex_lock(&ledger_lock);
    waited_ns = now_ns() - start_ns;
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

static NOINLINE void stall(long milliseconds)
{
    pthread_t waiter;
    pthread_mutex_lock(&ledger_lock);
    pthread_create(&waiter, NULL, await_ledger, NULL);
    usleep((useconds_t)milliseconds * 1000);
    pthread_mutex_unlock(&ledger_lock);
    pthread_join(waiter, NULL);
}

static void *map_anonymous(size_t size_bytes, int protection, int flags)
{
    return mmap(NULL, size_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static void idle(void)
{
    for (;; usleep(10000)) {
        if (unlink("burn") == 0)
            serve(300);
        if (unlink("grow") == 0)
            map_anonymous(GROWTH_BYTES, PROT_READ | PROT_WRITE, MAP_POPULATE);
        if (unlink("stall") == 0)
            stall(400);
    }
}

/* Each child has memory for generated code, as an interpreter would. Every other one execs. */
static void churn(long interval_ms)
{
    for (unsigned long round = 0;; round++) {
        stall(interval_ms);
        const pid_t child = fork();
        if (child == 0) {
            map_anonymous(4096, PROT_READ | PROT_EXEC, 0);
            serve(1);
            if (round % 2)
                execlp("true", "true", (char *)NULL);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    close(creat("ready", 0600));
    if (strcmp(mode, "idle") == 0)
        idle();
    if (strcmp(mode, "churn") == 0)
        churn(number);
    if (strcmp(mode, "blocked") != 0)
        return 2;
    stall(number);
    printf("%lld\n", waited_ns);
    return 0;
}
