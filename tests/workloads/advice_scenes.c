/*
 * advice_scenes SCENE [mended]: a program with one fault, or the same program without it. Scenes
 * run for a fixed CPU time, so a busy machine changes no share. Tests find a line by its comment.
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
#include <sys/socket.h>
#include <unistd.h>

#define FOR_CPU_MS(milliseconds)                                              \
    for (const uint64_t end_ns = thread_cpu_ns() + (milliseconds)*1000000ull; \
         thread_cpu_ns() < end_ns;)
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define REGION_BYTES (4 << 20)
#define MOST_THREADS 32

static bool mended;
pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t meeting;
static sem_t ready;
static int flag, channel[2];
static long counter;

NOINLINE static void *hold(void *unused)
{
    for (int i = 0; i < 15; i++) {
        pthread_mutex_lock(&table_lock);
        if (!mended)
            usleep(10000);
        counter++;
        pthread_mutex_unlock(&table_lock); /* hold releases */
        usleep(mended ? 10000 : 1000);
    }
    return unused;
}

NOINLINE static void *take_both(void *number)
{
    const bool reverse = number && !mended;
    pthread_mutex_lock(reverse ? &index_lock : &table_lock);
    if (!mended)
        pthread_barrier_wait(&meeting);
    pthread_mutex_lock(reverse ? &table_lock : &index_lock); /* take_both waits */
    pthread_mutex_unlock(&index_lock);
    pthread_mutex_unlock(&table_lock);
    return NULL;
}

NOINLINE static void *produce(void)
{
    BURN_MS(250);
    __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
    sem_post(&ready);
    return NULL;
}

#define UNSET (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
#define CONSUMER(name, waiting)              \
    NOINLINE static void *name(void *number) \
    {                                        \
        if (number)                          \
            return produce();                \
        if (mended)                          \
            sem_wait(&ready);                \
        while (UNSET)                        \
            waiting;                         \
        return NULL;                         \
    }

CONSUMER(spin, )           /* spin waits */
CONSUMER(nap, usleep(200)) /* nap waits */

NOINLINE static void *yield(void *unused)
{
    FOR_CPU_MS(250)
    for (int i = 0; i < 10; i++)
        sched_yield();
    return unused;
}

NOINLINE static void *take_spinlock(void *number)
{
    if (number)
        pthread_spin_lock(&spin_lock);
    pthread_barrier_wait(&meeting);
    if (number)
        BURN_MS(250);
    else
        pthread_spin_lock(&spin_lock); /* take_spinlock waits */
    pthread_spin_unlock(&spin_lock);
    return NULL;
}

NOINLINE static void *crowd(void *number)
{
    pthread_barrier_wait(&meeting);
    if (!mended || !number)
        BURN_MS(mended ? 200 : 22);
    return NULL;
}

NOINLINE static void *share(void *number)
{
    pthread_barrier_wait(&meeting);
    BURN_MS(mended ? 200 : number ? 40 : 360);
    return NULL;
}

NOINLINE static void *touch(void *unused)
{
    char *region = NULL;
    FOR_CPU_MS(300)
    {
        if (region && !mended)
            munmap(region, REGION_BYTES);
        if (!region || !mended) {
            region = mmap(NULL, REGION_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(region, REGION_BYTES, MADV_NOHUGEPAGE);
        }
        for (size_t i = 0; i < REGION_BYTES; i += 64)
            ((volatile char *)region)[i] = 1; /* touch faults */
    }
    return unused;
}

/* One of many short processes. */
NOINLINE static void *visit(void *unused)
{
    const size_t page_bytes = (size_t)getpagesize();
    char *pages = malloc(400 * page_bytes);
    for (size_t i = 0; pages && i < 400; i++)
        pages[i * page_bytes] = 1;
    KEEP(pages);
    free(pages);
    return unused;
}

NOINLINE static void *read_zeros(void *unused)
{
    static char block[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(300)
    for (int i = 0; i < 200; i++)
        counter += read(fd, block, mended ? sizeof(block) : 1); /* read_zeros calls */
    return unused;
}

NOINLINE static void *allocate(void *unused)
{
    char reused[256];
    FOR_CPU_MS(300)
    {
        for (int i = 0; i < 100000; i++) {
            char *item = mended ? reused : malloc(2000 + i % 256);
            KEEP(item);
            if (!mended)
                free(item);
        }
    }
    return unused;
}

/* The first thread reads a pipe that the second feeds: slowly, or else all at once. */
NOINLINE static void *stream(void *number)
{
    char byte = 0;
    for (int i = 0; i < 30; i++) {
        if (number && !mended)
            usleep(15000);
        if (number)
            counter += write(channel[1], &byte, 1);
        else if (read(channel[0], &byte, 1) == 1 && mended) /* stream waits */
            BURN_MS(8);
    }
    return NULL;
}

/* A pipeline whose readers wait for nothing but the thread that computes. */
NOINLINE static void *feed(void *number)
{
    char bytes[2] = {0};
    BURN_MS(2); /* A sample or two here must not make workers of the readers. */
    for (int i = 0; i < 40; i++) {
        if (!number)
            BURN_MS(15);
        counter += number ? read(channel[0], bytes, 1) : write(channel[1], bytes, 2);
    }
    return NULL;
}

/* Until it is ended. Most of a socket's time goes to the message, not to entering the kernel. */
NOINLINE static void *talk(void *unused)
{
    static char message[40];
    const size_t size = sizeof(message);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
        while (write(ends[0], message, size) > 0 && read(ends[1], message, size) > 0)
            continue;
    return unused;
}

/* Scalar floating point, but no vector instruction could help: each step needs the last. */
NOINLINE static void *recur(void *unused)
{
    volatile double value = 1;
    FOR_CPU_MS(250)
    for (int i = 0; i < 100000; i++)
        value = value * 0.999 + 1;
    return unused;
}

NOINLINE static void *count(void *unused)
{
    FOR_CPU_MS(400)
    for (int i = 0; i < 100000; i++)
        __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); /* count adds */
    return unused;
}

static const struct scene {
    const char *name;
    void *(*run)(void *number);
    uintptr_t threads;
} scenes[] = {
    {"hold", hold, 2},
    {"deadlock", take_both, 2},
    {"spin", spin, 2},
    {"yield", yield, 1},
    {"spinlock", take_spinlock, 2},
    {"nap", nap, 2},
    {"share", share, 2},
    {"crowd", crowd, MOST_THREADS},
    {"touch", touch, 1},
    {"visit", visit, 1},
    {"read", read_zeros, 1},
    {"allocate", allocate, 1},
    {"stream", stream, 2},
    {"feed", feed, 3},
    {"talk", talk, 1},
    {"recur", recur, 1},
    {"count", count, 1},
};

static void play(const struct scene *scene)
{
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&meeting, NULL, (unsigned)scene->threads);
    for (uintptr_t i = 0; i < scene->threads; i++)
        pthread_create(&threads[i], NULL, scene->run, (void *)i);
    for (uintptr_t i = 0; i < scene->threads; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    mended = argc > 2;
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    if (sem_init(&ready, 0, 0) != 0 || pipe(channel) != 0)
        return 1;
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            play(&scenes[i]);
            return 0;
        }
    }
    fprintf(stderr, "usage: advice_scenes SCENE [mended]\n");
    return 2;
}
