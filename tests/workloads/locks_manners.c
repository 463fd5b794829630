/*
 * locks_manners CASE: uses the lock functions in their odd corners, and prints all that a program
 * can observe of them. The output must be the same whether or not it is being recorded.
 */
#include "tests/workloads/burn.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(call)                                            \
    do {                                                      \
        errno = EDOM;                                         \
        const int result_ = (int)(call);                      \
        printf("%s = %d, errno %d\n", #call, result_, errno); \
    } while (0)

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust;
pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
pthread_spinlock_t spinlock;
pthread_barrier_t barrier;
sem_t semaphore;

static const struct timespec past = {1, 0}, invalid = {1, -1}, moment = {0, 1000};
static volatile int ready;

static void *in_thread(void *(*function)(void *))
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, &result);
    return result;
}

static void *nothing(void *unused)
{
    return unused;
}

static void *die_holding(void *unused)
{
    SHOW(pthread_mutex_lock(&robust));
    return unused;
}

static void mutexes(void)
{
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_timedlock(&mutex, &invalid));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past));
    SHOW(pthread_cond_timedwait(&cond, &mutex, &past));
    SHOW(pthread_cond_timedwait(&cond, &mutex, &invalid));
    SHOW(pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &past));
    SHOW(pthread_cond_signal(&cond));
    SHOW(pthread_cond_broadcast(&cond));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_mutex_timedlock(&mutex, &invalid));
    SHOW(pthread_mutex_unlock(&mutex));

    SHOW(pthread_mutex_unlock(&checked));
    SHOW(pthread_cond_wait(&cond, &checked));
    SHOW(pthread_mutex_lock(&checked));
    SHOW(pthread_mutex_lock(&checked));
    SHOW(pthread_mutex_unlock(&checked));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_mutex_lock(&recursive));
    for (int i = 0; i < 4; i++)
        SHOW(pthread_mutex_unlock(&recursive));
}

static void robust_mutexes(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    in_thread(die_holding);
    SHOW(pthread_mutex_lock(&robust));
    SHOW(pthread_mutex_consistent(&robust));
    SHOW(pthread_mutex_unlock(&robust));
    in_thread(die_holding);
    SHOW(pthread_mutex_lock(&robust));
    SHOW(pthread_mutex_unlock(&robust));
    SHOW(pthread_mutex_lock(&robust));
    in_thread(die_holding);
}

static void other_locks(void)
{
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &past));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));

    SHOW(sem_trywait(&semaphore));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past));
    SHOW(sem_post(&semaphore));
    SHOW(sem_timedwait(&semaphore, &invalid));
    SHOW(sem_wait(&semaphore));

    SHOW(pthread_spin_lock(&spinlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_unlock(&spinlock));
    SHOW(pthread_barrier_wait(&barrier));
}

static void ignore_signal(int signal)
{
    (void)signal;
}

static void sleeps(void)
{
    SHOW(sleep(0));
    SHOW(usleep(1));
    SHOW(nanosleep(&moment, NULL));
    SHOW(nanosleep(&invalid, NULL));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &past, NULL));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, 0, &invalid, NULL));
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(pthread_timedjoin_np(pthread_self(), NULL, &past));
    SHOW(pthread_clockjoin_np(pthread_self(), NULL, CLOCK_MONOTONIC, &past));

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    SHOW(sleep(100) > 50);
    SHOW(usleep(100000000));
    SHOW(sem_wait(&semaphore));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

/* Before and after there is a second thread, as glibc takes short cuts while there is one. */
static void results(void)
{
    mutexes();
    in_thread(nothing);
    mutexes();
    robust_mutexes();
    other_locks();
    sleeps();
}

static void unlock_checked(void *unused)
{
    (void)unused;
    SHOW(pthread_mutex_unlock(&checked));
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&checked);
    pthread_cleanup_push(unlock_checked, NULL);
    for (ready = 1; ready;)
        pthread_cond_wait(&cond, &checked);
    pthread_cleanup_pop(1);
    return unused;
}

static void *take_when_cancelled(void *unused)
{
    sem_post(&semaphore);
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

static void cancel(void)
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    while (!ready)
        sched_yield();
    pthread_mutex_lock(&checked);
    pthread_cancel(thread);
    pthread_mutex_unlock(&checked);
    pthread_join(thread, &result);
    SHOW(result == PTHREAD_CANCELED);
    SHOW(pthread_mutex_trylock(&checked));
    SHOW(in_thread(take_when_cancelled) == PTHREAD_CANCELED);
    SHOW(sem_trywait(&semaphore));
}

#ifdef __x86_64__
int old_cond_init(void *, void *), old_cond_signal(void *), old_cond_destroy(void *);
int old_cond_timedwait(void *, pthread_mutex_t *, const struct timespec *);
__asm__(".symver old_cond_init,pthread_cond_init@GLIBC_2.2.5\n"
        ".symver old_cond_signal,pthread_cond_signal@GLIBC_2.2.5\n"
        ".symver old_cond_destroy,pthread_cond_destroy@GLIBC_2.2.5\n"
        ".symver old_cond_timedwait,pthread_cond_timedwait@GLIBC_2.2.5");

/* The old condition variable is one pointer. The new functions would write past it. */
static void old_versions(void)
{
    uint64_t words[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    pthread_mutex_lock(&mutex);
    SHOW(old_cond_init(words, NULL));
    SHOW(old_cond_timedwait(words, &mutex, &past));
    SHOW(old_cond_signal(words));
    SHOW(old_cond_destroy(words));
    for (uint64_t i = 1; i < 8; i++)
        SHOW(words[i] == i);
}
#endif

NOINLINE static void lock_times(int times)
{
    for (int i = 0; i < times; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    usleep(2000); /* lock_times waits */
}

/* 111 acquisitions in the parent; in the child 2,000 before its exec and 30,000 after. */
static void fork_and_exec(void)
{
    int status = 0;
    lock_times(100);
    const pid_t child = fork();
    if (child == 0) {
        lock_times(2000);
        execl("/proc/self/exe", "locks_manners", "execed", NULL);
    }
    lock_times(11);
    waitpid(child, &status, 0);
    SHOW(status);
}

static void execed(void)
{
    lock_times(30000);
}

static void crash(void)
{
    lock_times(1234);
    raise(SIGKILL);
}

static void *lock_a_little(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* More threads in all than can be followed at once. */
static void many_threads(void)
{
    for (int i = 0; i < 2500; i++) {
        in_thread(lock_a_little);
        if (i % 500 == 499)
            usleep(150000);
    }
}

static void outlive_recorder(void)
{
    const pid_t recorder = getppid();
    lock_times(1000);
    printf("%d\n", getpid());
    fflush(stdout);
    while (getppid() == recorder)
        lock_times(1000);
    fork_and_exec();
    puts("survived");
}

/* A wild pointer's work: noise all over the memory that is shared with the recorder. */
static void scribble(void)
{
    lock_times(10);
    char line[256];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof(line), maps)) {
        if (!strstr(line, "rw-s") || !strstr(line, "/memfd:krecord"))
            continue;
        char *rest;
        uint32_t *start = (uint32_t *)strtoul(line, &rest, 16);
        uint32_t *end = (uint32_t *)strtoul(rest + 1, NULL, 16);
        for (uint32_t *word = start + 64; word < end; word++)
            *word = (uint32_t)mrand48() >> (lrand48() % 32);
        puts("scribbled");
    }
    fflush(stdout);
    _exit(0);
}

static void run_plugin(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
    int (*run)(void) = plugin ? (int (*)(void))dlsym(plugin, "main") : NULL;
    exit(run ? run() : 1);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"results", results},
    {"cancel", cancel},
    {"fork", fork_and_exec},
    {"execed", execed},
    {"crash", crash},
    {"threads", many_threads},
    {"outlive", outlive_recorder},
    {"scribble", scribble},
    {"plugin", run_plugin},
#ifdef __x86_64__
    {"old", old_versions},
#endif
};

int main(int argc, char **argv)
{
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 1);
    sem_init(&semaphore, 0, 0);
    for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
