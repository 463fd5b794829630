/*
 * Prints how many bytes of stack each kind of call takes, as the first that its thread makes. The
 * main thread keeps each one waiting. Link with -z now, as lazy binding needs kilobytes.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES (256 * 1024)
#define PAINT 0xa5

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER, own_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static pthread_barrier_t barrier;
static pthread_t rival;
static struct timespec far_off;
static volatile int measured, rival_wanted;

static void lock_mutex(void)
{
    pthread_mutex_timedlock(&the_lock, &far_off);
    pthread_mutex_unlock(&the_lock);
}

static void lock_rwlock(void)
{
    pthread_rwlock_timedwrlock(&rwlock, &far_off);
    pthread_rwlock_unlock(&rwlock);
}

/* With a waiter for the mutex, so that giving it up is blamed on a stack. */
static void await_condition(void)
{
    pthread_mutex_lock(&own_lock);
    rival_wanted = 1;
    usleep(5000);
    pthread_cond_timedwait(&condition, &own_lock, &far_off);
    pthread_mutex_unlock(&own_lock);
}

static void await_semaphore(void)
{
    sem_timedwait(&semaphore, &far_off);
}

static void await_barrier(void)
{
    pthread_barrier_wait(&barrier);
}

static void join(void)
{
    pthread_timedjoin_np(rival, NULL, &far_off);
}

static void doze(void)
{
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, 1000}, NULL);
}

static void enter_section(void)
{
#pragma omp critical
    doze();
}

static void allocate(void)
{
    void *volatile block = malloc(40);
    block = realloc(block, 24);
    free(block);
}

static const struct kind {
    const char *name;
    void (*run)(void);
} kinds[] = {
    {"mutex", lock_mutex},
    {"rwlock", lock_rwlock},
    {"condition", await_condition},
    {"semaphore", await_semaphore},
    {"barrier", await_barrier},
    {"join", join},
    {"sleep", doze},
    {"openmp", enter_section},
    {"heap", allocate},
};

static unsigned char *stack;

static void *measure(void *argument)
{
    const struct kind *kind = argument;
    volatile unsigned char *bottom = stack;
    volatile unsigned char *top = (unsigned char *)__builtin_frame_address(0) - 64;
    for (volatile unsigned char *at = bottom; at < top; at++)
        *at = PAINT;
    kind->run();
    while (*bottom == PAINT && bottom < top)
        bottom++;
    printf("%s %d\n", kind->name, (int)(top - bottom));
    measured = 1;
    return NULL;
}

static void *contend(void *unused)
{
    for (int i = 0; i < 100 && !rival_wanted; i++)
        usleep(100);
    pthread_mutex_lock(&own_lock);
    pthread_mutex_unlock(&own_lock);
    return unused;
}

static void try_kind(const struct kind *kind, const pthread_attr_t *attributes)
{
    pthread_t thread;
    measured = rival_wanted = 0;
    pthread_mutex_lock(&the_lock);
    pthread_rwlock_wrlock(&rwlock);
    sem_init(&semaphore, 0, 0);
    pthread_create(&rival, NULL, contend, NULL);
    pthread_create(&thread, attributes, measure, (void *)kind);
    usleep(10000);
    pthread_mutex_unlock(&the_lock);
    pthread_rwlock_unlock(&rwlock);
    sem_post(&semaphore);
    if (kind->run == await_barrier)
        pthread_barrier_wait(&barrier);
    for (; !measured; usleep(1000))
        pthread_cond_signal(&condition);
    pthread_join(thread, NULL);
    if (kind->run != join)
        pthread_join(rival, NULL);
}

int main(void)
{
    pthread_attr_t attributes;
    stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    pthread_barrier_init(&barrier, NULL, 2);
    far_off.tv_sec = time(NULL) + 3600;
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
        try_kind(&kinds[i], &attributes);
}
