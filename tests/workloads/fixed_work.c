/* fixed_work KIND THREADS ROUNDS: a fixed amount of work, for the benchmark. Prints its seconds. */
#include "tests/workloads/burn.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t futex_word;
static uint64_t rounds;
static void (*step)(void);

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static NOINLINE void compute(void)
{
    uint64_t state = 1;
    for (uint32_t i = 0; i < 100000; i++) {
        state = state * 6364136223846793005U + i;
        __asm__ volatile("" : "+r"(state));
    }
}

static NOINLINE void lock_pair(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static void spin(uint32_t steps)
{
    for (uint32_t i = 0; i < steps; i++)
        __asm__ volatile("");
}

static void lock_for_half(uint32_t steps)
{
    pthread_mutex_lock(&lock);
    spin(steps);
    pthread_mutex_unlock(&lock);
    spin(steps);
}

/* A few hundred nanoseconds: most waits never sleep. */
static NOINLINE void brief_section(void)
{
    lock_for_half(500);
}

/* A few microseconds: most waits do. */
static NOINLINE void longer_section(void)
{
    lock_for_half(10000);
}

static NOINLINE void section_of_50_us(void)
{
    pthread_mutex_lock(&lock);
    for (const double end_s = now_s() + 50e-6; now_s() < end_s;)
        continue;
    pthread_mutex_unlock(&lock);
}

/* Two events, as a wait on a hot mutex that finds it already changed. */
static NOINLINE void futex_call(void)
{
    syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 1, NULL);
}

static NOINLINE void idle(void)
{
    sleep(1);
}

static void *work(void *unused)
{
    for (uint64_t i = 0; i < rounds; i++)
        step();
    return unused;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } kinds[] = {{"compute", compute},
                 {"pair", lock_pair},
                 {"brief", brief_section},
                 {"longer", longer_section},
                 {"section", section_of_50_us},
                 {"futex", futex_call},
                 {"idle", idle}};
    static pthread_t threads[4096];
    for (size_t i = 0; argc == 4 && i < sizeof(kinds) / sizeof(kinds[0]); i++)
        step = strcmp(argv[1], kinds[i].name) == 0 ? kinds[i].step : step;
    if (!step)
        return 2;
    const size_t count = strtoul(argv[2], NULL, 10) % 4096;
    rounds = strtoull(argv[3], NULL, 10);
    const double start_s = now_s();
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%.6f\n", now_s() - start_s);
    return 0;
}
