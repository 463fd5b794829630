/*
 * remedies SCENE [mended]: a fixed piece of work with one fault, or the same work once the advice
 * has been followed. Both print the same answer.
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define REGION_BYTES (4 << 20)
#define CROWD 64

static bool mended;
static uint64_t answer;
static uintptr_t thread_count;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t meeting;
static sem_t turns[2];
static unsigned turn, next_piece;
static FILE *shared_log;

/* A step takes about a nanosecond. */
static inline uint64_t compute(uint64_t value, uint64_t steps)
{
    for (uint64_t i = 0; i < steps; i++) {
        value = value * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return value;
}

NOINLINE static uint64_t deadlock(uintptr_t number)
{
    const uintptr_t first = mended ? 0 : number;
    pthread_mutex_lock(&locks[first]);
    if (!mended)
        pthread_barrier_wait(&meeting); /* so that the unlucky timing is certain */
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[0]);
    pthread_mutex_unlock(&locks[1]);
    return 1;
}

NOINLINE static uint64_t tally(uintptr_t number)
{
    for (int i = 0; i < 10000000; i++) {
        if (mended) {
            __atomic_fetch_add(&answer, 1, __ATOMIC_RELAXED);
            continue;
        }
        pthread_mutex_lock(locks);
        answer++;
        pthread_mutex_unlock(locks);
    }
    pthread_barrier_wait(&meeting);
    return number;
}

NOINLINE static uint64_t hold(uintptr_t number)
{
    for (int i = 0; i < 15; i++) {
        if (mended)
            usleep(8000);
        pthread_mutex_lock(locks);
        if (!mended)
            usleep(8000);
        answer++;
        pthread_mutex_unlock(locks);
    }
    pthread_barrier_wait(&meeting);
    return number;
}

NOINLINE static uint64_t log_lines(uintptr_t number)
{
    FILE *log = mended ? fopen("/dev/null", "w") : shared_log;
    uint64_t bytes = number;
    for (int i = 0; i < 400000; i++)
        bytes += (uint64_t)fprintf(log, "request %d took %.3f ms\n", i, i / 7.0);
    return bytes;
}

/* Two threads take turns. The mended ones block until it is theirs. */
static inline uint64_t take_turns(uintptr_t number, uint64_t steps, useconds_t nap_us)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < 100; i++) {
        if (mended && (i || number))
            sem_wait(&turns[number]);
        while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) % 2 != number)
            if (nap_us)
                usleep(nap_us);
        sum += compute(i, steps);
        __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
        sem_post(&turns[!number]);
    }
    return sum;
}

NOINLINE static uint64_t spin(uintptr_t number)
{
    return take_turns(number, 1500000, 0);
}

NOINLINE static uint64_t nap(uintptr_t number)
{
    return take_turns(number, 200000, 4000);
}

/* The steps of a simulation, after each of which all threads meet. */
NOINLINE static uint64_t crowd(uintptr_t number)
{
    uint64_t sum = 0;
    for (int step = 0; step < 1000; step++) {
        for (uintptr_t cell = number; cell < CROWD; cell += thread_count)
            sum += compute(cell, 14000);
        pthread_barrier_wait(&meeting);
    }
    return sum;
}

/* The first half of the pieces is nine times as costly. */
NOINLINE static uint64_t share(uintptr_t number)
{
    uint64_t sum = 0;
    for (unsigned i = 0; mended || i < 50; i++) {
        const uint64_t piece =
            mended ? __atomic_fetch_add(&next_piece, 1, __ATOMIC_RELAXED) : 50 * number + i;
        if (piece >= 100)
            break;
        sum += compute(piece, piece < 50 ? 9000000 : 1000000);
    }
    return sum;
}

NOINLINE static uint64_t touch(uintptr_t number)
{
    volatile char *region = NULL;
    for (int round = 0; round < 300; round++) {
        if (region && !mended)
            munmap((void *)region, REGION_BYTES);
        if (!region || !mended) {
            region = mmap(NULL, REGION_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise((void *)region, REGION_BYTES, MADV_NOHUGEPAGE);
        }
        for (size_t i = 0; i < REGION_BYTES; i += 64, number++)
            region[i] = 1;
        number = compute(number, 400000);
    }
    return number;
}

NOINLINE static uint64_t read_bytes(uintptr_t number)
{
    static char block[64 << 10];
    const int fd = open("/dev/zero", O_RDONLY);
    for (size_t done = 0, size = 0; done < 32 << 20; done += size) {
        size = (size_t)read(fd, block, mended ? sizeof(block) : 16);
        number = compute(number, 4 * size);
    }
    return number;
}

NOINLINE static uint64_t allocate(uintptr_t number)
{
    char reused[2256];
    for (int i = 0; i < 15000000; i++) {
        char *item = mended ? reused : malloc(2000 + i % 256);
        KEEP(item);
        number = compute(number, 8);
        if (!mended)
            free(item);
    }
    return number;
}

NOINLINE static uint64_t leak(uintptr_t number)
{
    for (int i = 0; i < 2000; i++) {
        char *reply = malloc(100000);
        memset(reply, 1, 100000);
        KEEP(reply);
        number = compute(number, 800000);
        if (mended)
            free(reply);
    }
    return number;
}

NOINLINE static uint64_t overrun(uintptr_t number)
{
    const char *name = "sixteen letters!";
    KEEP(name);
    char *copy = malloc(strlen(name) + mended);
    KEEP(copy);
    memcpy(copy, name, strlen(name) + 1);
    KEEP(copy);
    free(copy);
    return number;
}

NOINLINE static uint64_t journal(uintptr_t number)
{
    const int fd = open("journal", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 1; i <= 2000; i++) {
        number = compute(number, 250000);
        number += (size_t)write(fd, &number, sizeof(number));
        if (!mended || i % 100 == 0)
            fsync(fd); /* journal syncs */
    }
    unlink("journal");
    return number;
}

static const struct scene {
    const char *name;
    uint64_t (*run)(uintptr_t number);
    uintptr_t threads;
} scenes[] = {
    {"deadlock", deadlock, 2}, {"tally", tally, 2},       {"hold", hold, 4},
    {"log", log_lines, 4},     {"spin", spin, 2},         {"nap", nap, 2},
    {"crowd", crowd, CROWD},   {"share", share, 2},       {"touch", touch, 1},
    {"read", read_bytes, 1},   {"allocate", allocate, 1}, {"leak", leak, 1},
    {"overrun", overrun, 1},   {"journal", journal, 1},
};
static const struct scene *scene;

static void *work(void *number)
{
    __atomic_fetch_add(&answer, scene->run((uintptr_t)number), __ATOMIC_RELAXED);
    return NULL;
}

static void play(void)
{
    pthread_t threads[CROWD];
    cpu_set_t cpus;
    thread_count = scene->threads;
    if (mended && scene->run == crowd && sched_getaffinity(0, sizeof(cpus), &cpus) == 0 &&
        CPU_COUNT(&cpus) < CROWD)
        thread_count = (uintptr_t)CPU_COUNT(&cpus);
    pthread_barrier_init(&meeting, NULL, (unsigned)thread_count);
    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%llu\n", (unsigned long long)answer);
}

int main(int argc, char **argv)
{
    mended = argc > 2;
    shared_log = fopen("/dev/null", "w");
    if (!shared_log || sem_init(&turns[0], 0, 0) != 0 || sem_init(&turns[1], 0, 0) != 0)
        return 1;
    for (scene = scenes; argc > 1 && scene < scenes + sizeof(scenes) / sizeof(*scenes); scene++) {
        if (strcmp(argv[1], scene->name) == 0) {
            play();
            return 0;
        }
    }
    fprintf(stderr, "usage: remedies SCENE [mended]\n");
    return 2;
}
