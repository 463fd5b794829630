/*
 * service MODE [NUMBER]: what a long recording meets. It makes the file `ready` once it is set up.
 *
 *     idle        sleeps, but acts on each of the files `burn`, `grow` and `stall` as it appears
 *     blocked MS  one thread waits that long for a mutex, and prints the nanoseconds that it took
 *     pool MS     a worker serves requests and idles that long, twice; then, after a line on
 * standard error, it waits as long for a row. Both waits are on conditions stuck       a thread
 * waits for a mutex for ever; at the file `stall`, another does for 400 ms churn MS    starts a
 * thread and a process this often, for ever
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

#define DEEP_BYTES (12 << 10) /* as deep as a database waits for a row */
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

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t opened;
    int passes;
};
static struct gate requests = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                   rows = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                   replies = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static NOINLINE void pass(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    while (!gate->passes)
        pthread_cond_wait(&gate->opened, &gate->lock);
    gate->passes--;
    pthread_mutex_unlock(&gate->lock);
}

static void admit(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->passes++;
    pthread_mutex_unlock(&gate->lock);
    pthread_cond_signal(&gate->opened);
}

static NOINLINE void handle_request(void)
{
    volatile char buffer[DEEP_BYTES];
    for (size_t i = 0; i < sizeof(buffer); i += 512)
        buffer[i] = 0;
    serve(5);
    pass(&rows);
    admit(&replies);
}

static void *work(void *unused)
{
    for (;;) {
        pass(&requests);
        handle_request();
    }
    return unused;
}

static void request(long idle_ms, long row_ms)
{
    usleep((useconds_t)idle_ms * 1000);
    if (!row_ms)
        admit(&rows);
    admit(&requests);
    if (row_ms) {
        usleep((useconds_t)row_ms * 1000);
        admit(&rows);
    }
    pass(&replies);
}

static int pool(long milliseconds)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    for (int i = 1; i <= 16; i++)
        request(i % 8 ? 5 : milliseconds, 0);
    fputs("row is locked\n", stderr);
    request(5, milliseconds);
    for (int i = 0; i < 4; i++)
        request(5, 10);
    usleep(300000);
    return 0;
}

static void *await_for_ever(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

static void get_stuck(void)
{
    static pthread_mutex_t lost_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t waiter;
    pthread_mutex_lock(&lost_lock);
    pthread_create(&waiter, NULL, await_for_ever, &lost_lock);
    idle();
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
    if (strcmp(mode, "stuck") == 0)
        get_stuck();
    if (strcmp(mode, "pool") == 0)
        return pool(number);
    if (strcmp(mode, "churn") == 0)
        churn(number);
    if (strcmp(mode, "blocked") != 0)
        return 2;
    stall(number);
    printf("%lld\n", waited_ns);
    return 0;
}
