/*
 * locks_scenes SCENE [COUNT]: one kind of waiting, timed by the threads that wait. It prints what
 * they measured as JSON. Tests find a call's line by the comment on it.
 */
#include "tests/workloads/burn.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t left_fork = PTHREAD_MUTEX_INITIALIZER, right_fork = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t inheriting_lock;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_spinlock_t spin_lock;
pthread_barrier_t meeting;
sem_t tickets;
struct {
    long jobs;
    pthread_mutex_t lock;
    pthread_cond_t filled;
} queue = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static long rounds;
static uint64_t counter, acquisitions, total_wait_ns, total_hold_ns;
static int turn; /* threads take turns by polling it, which is no wait of any kind */

#define ADD(total, amount) __atomic_fetch_add(&(total), (amount), __ATOMIC_RELAXED)

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#define TIMED(call)                              \
    do {                                         \
        const uint64_t start_ns = now_ns();      \
        call;                                    \
        ADD(total_wait_ns, now_ns() - start_ns); \
        ADD(acquisitions, 1);                    \
    } while (0)

static void await_turn(int wanted)
{
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) < wanted)
        sched_yield();
}

static void next_turn(void)
{
    __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
}

/* It naps now and then, in and out of the lock, so that even threads on one CPU meet there. */
#define COUNTER(name)                                   \
    NOINLINE static void *name(void *unused)            \
    {                                                   \
        next_turn(), await_turn(2);                     \
        for (long i = 0; i < rounds; i++) {             \
            const int naps = i % (rounds / 8 + 1) == 0; \
            pthread_mutex_lock(&counter_lock);          \
            counter++;                                  \
            if (naps)                                   \
                usleep(4000);                           \
            pthread_mutex_unlock(&counter_lock);        \
            if (naps)                                   \
                usleep(200);                            \
        }                                               \
        ADD(acquisitions, rounds);                      \
        return unused;                                  \
    }

COUNTER(count_up)  /* count_up waits */
COUNTER(count_too) /* count_too waits */

NOINLINE static void *count_atomically(void *unused)
{
    for (long i = 0; i < rounds; i++)
        ADD(counter, 1);
    return unused;
}

/* The holders sleep, so that the blame does not depend on how many CPUs are free. */
NOINLINE static void *long_holder(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        TIMED(pthread_mutex_lock(&shared_lock)); /* long_holder waits */
        const uint64_t held_ns = now_ns();
        usleep(20000);
        ADD(total_hold_ns, now_ns() - held_ns);
        pthread_mutex_unlock(&shared_lock); /* long_holder releases */
        usleep(3000);
    }
    return unused;
}

NOINLINE static void *short_holder(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        TIMED(pthread_mutex_lock(&shared_lock)); /* short_holder waits */
        const uint64_t held_ns = now_ns();
        while (now_ns() < held_ns + 20000)
            ;
        ADD(total_hold_ns, now_ns() - held_ns);
        pthread_mutex_unlock(&shared_lock); /* short_holder releases */
        usleep(10000);
    }
    return unused;
}

NOINLINE static void *inherit_priority(void *unused)
{
    next_turn(), await_turn(2);
    for (long i = 0; i < rounds; i++) {
        TIMED(pthread_mutex_lock(&inheriting_lock)); /* inherit_priority waits */
        usleep(10000);
        pthread_mutex_unlock(&inheriting_lock); /* inherit_priority releases */
    }
    return unused;
}

NOINLINE static void *nap(void *unused)
{
    for (long i = 0; i < rounds; i++)
        TIMED(usleep(10000)); /* nap waits */
    return unused;
}

/* In each round the first thread takes something, and keeps it while the second asks for it. */
#define KEEPER(name, take, keep, give)          \
    NOINLINE static void *name(void *unused)    \
    {                                           \
        for (int i = 0; i < rounds; i++) {      \
            await_turn(3 * i);                  \
            take;                               \
            next_turn(), await_turn(3 * i + 2); \
            keep;                               \
            give;                               \
        }                                       \
        return unused;                          \
    }
#define ASKER(name, take, give)                 \
    NOINLINE static void *name(void *unused)    \
    {                                           \
        for (int i = 0; i < rounds; i++) {      \
            await_turn(3 * i + 1), next_turn(); \
            TIMED(take);                        \
            give;                               \
            next_turn();                        \
        }                                       \
        return unused;                          \
    }

/* Not NOINLINE, which would forbid the tail call that it ends with. */
__attribute__((noinline)) static void hold_to_the_end(int round)
{
    pthread_mutex_lock(&shared_lock);
    next_turn(), await_turn(3 * round + 2);
    usleep(10000);
    pthread_mutex_unlock(&shared_lock); /* hold_to_the_end releases */
}

NOINLINE static void *tail_caller(void *unused)
{
    for (int i = 0; i < rounds; i++) {
        await_turn(3 * i);
        hold_to_the_end(i);
    }
    return unused;
}

static void add_job(void)
{
    pthread_mutex_lock(&queue.lock);
    queue.jobs++;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.filled);
}

#define TAKE_JOB                                       \
    pthread_mutex_lock(&queue.lock);                   \
    while (!queue.jobs)                                \
        pthread_cond_wait(&queue.filled, &queue.lock); \
    queue.jobs--

/* clang-format off */
KEEPER(writer, pthread_rwlock_wrlock(&table_lock), usleep(10000), pthread_rwlock_unlock(&table_lock))
ASKER(reader, pthread_rwlock_rdlock(&table_lock), pthread_rwlock_unlock(&table_lock)) /* reader waits */
ASKER(follower, pthread_mutex_lock(&shared_lock), pthread_mutex_unlock(&shared_lock))
KEEPER(seller, , usleep(10000), sem_post(&tickets))
ASKER(buyer, sem_wait(&tickets), ) /* buyer waits */
KEEPER(spin_holder, pthread_spin_lock(&spin_lock), usleep(20000), pthread_spin_unlock(&spin_lock))
ASKER(spinner, pthread_spin_lock(&spin_lock), pthread_spin_unlock(&spin_lock)) /* spinner waits */
KEEPER(producer, , usleep(10000), add_job())
ASKER(consumer, TAKE_JOB, pthread_mutex_unlock(&queue.lock)) /* consumer waits */
KEEPER(latecomer, , usleep(10000), pthread_barrier_wait(&meeting))
ASKER(early_bird, pthread_barrier_wait(&meeting), ) /* early_bird waits */
/* clang-format on */

NOINLINE static void *left_handed(void *unused)
{
    pthread_mutex_lock(&left_fork);
    next_turn(), await_turn(2);
    pthread_mutex_lock(&right_fork); /* left_handed waits */
    return unused;
}

NOINLINE static void *right_handed(void *unused)
{
    pthread_mutex_lock(&right_fork);
    next_turn(), await_turn(2);
    puts("deadlocking");
    fflush(stdout);
    pthread_mutex_lock(&left_fork); /* right_handed waits */
    return unused;
}

static void *await_nothing(void *unused)
{
    next_turn();
    sem_wait(&tickets);
    return unused;
}

/* The process ends with that thread still waiting. */
NOINLINE static void *leave_an_idler(void *unused)
{
    pthread_t idler;
    pthread_create(&idler, NULL, await_nothing, NULL);
    await_turn(1);
    usleep(200000);
    return unused;
}

/* It is nearly always inside a wait, yet hardly sleeps. It measures all its time off the CPU. */
NOINLINE static void *crowd_member(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1);
    const uint64_t start_ns = now_ns() - thread_cpu_ns();
    for (long i = 0; i < rounds; i++) {
        const struct timespec none = {0};
        nanosleep(&none, NULL);
    }
    ADD(total_wait_ns, now_ns() - thread_cpu_ns() - start_ns);
    return unused;
}

/* Each mutex has an address of its own, and is used once. */
NOINLINE static void *use_many(void *unused)
{
    pthread_mutex_t *mutexes = calloc((size_t)rounds, sizeof(*mutexes));
    for (long i = 0; mutexes && i < rounds; i++) {
        pthread_mutex_init(&mutexes[i], NULL);
        pthread_mutex_lock(&mutexes[i]);
        pthread_mutex_unlock(&mutexes[i]);
        pthread_mutex_destroy(&mutexes[i]);
    }
    ADD(acquisitions, rounds);
    free(mutexes);
    return unused;
}

NOINLINE static void *lock_alone(void *unused)
{
    const uint64_t start_ns = thread_cpu_ns();
    for (long i = 0; i < rounds; i++) {
        pthread_mutex_lock(&counter_lock);
        counter++;
        pthread_mutex_unlock(&counter_lock);
    }
    fprintf(stderr, "%.2f ns a pair\n", (double)(thread_cpu_ns() - start_ns) / (double)rounds);
    ADD(acquisitions, rounds);
    return unused;
}

static const struct scene {
    const char *name;
    long rounds;
    void *(*threads[5])(void *);
} scenes[] = {
    {"counter", 500000, {count_up, count_too}},
    {"atomic", 500000, {count_atomically, count_atomically}},
    {"holders", 20, {long_holder, short_holder, short_holder, short_holder}},
    {"tail", 5, {tail_caller, follower}},
    {"priority", 10, {inherit_priority, inherit_priority}},
    {"sleep", 50, {nap}},
    {"rwlock", 10, {writer, reader}},
    {"semaphore", 10, {seller, buyer}},
    {"spinlock", 10, {spin_holder, spinner}},
    {"cond", 10, {producer, consumer}},
    {"barrier", 10, {latecomer, early_bird}},
    {"deadlock", 1, {left_handed, right_handed}},
    {"priority-deadlock", 1, {left_handed, right_handed}},
    {"idler", 3, {leave_an_idler, long_holder, short_holder}},
    {"crowd", 20000, {crowd_member, crowd_member, crowd_member, crowd_member}},
    {"many", 1000000, {use_many}},
    {"uncontended", 20000000, {lock_alone}},
};

static void play(const struct scene *scene)
{
    pthread_t threads[5];
    size_t count = 0;
    for (; scene->threads[count]; count++)
        pthread_create(&threads[count], NULL, scene->threads[count], NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL); /* play waits */
    printf("{\"acquisitions\": %" PRIu64 ", \"wait_ns\": %" PRIu64 ", \"hold_ns\": %" PRIu64 "}\n",
           acquisitions, total_wait_ns, total_hold_ns);
}

int main(int argc, char **argv)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&meeting, NULL, 2);
    sem_init(&tickets, 0, 0);
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting_lock, &inheriting);
    if (argc > 1 && strcmp(argv[1], "priority-deadlock") == 0) {
        pthread_mutex_init(&left_fork, &inheriting);
        pthread_mutex_init(&right_fork, &inheriting);
    }
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            rounds = argc > 2 ? strtol(argv[2], NULL, 10) : scenes[i].rounds;
            play(&scenes[i]);
            return 0;
        }
    }
    fprintf(stderr, "usage: locks_scenes SCENE [COUNT]\n");
    return 2;
}
