/*
 * wait_roles SHAPE: threads that wait in one well-known way for about half a second. It prints how
 * long they waited, in ns, in the function that is named after the shape.
 */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define THREADS 4
#define ROUNDS 25
#define TIMED(statement)                  \
    do {                                  \
        const long asked_ns = now_ns();   \
        statement;                        \
        waited_ns += now_ns() - asked_ns; \
    } while (0)

static atomic_long waited_ns;
static atomic_bool finished;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;
static sem_t permits;
static int busy, queued, ends[2];

static long clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

APART static void compute(long us)
{
    const long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + us * 1000;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 5000; i++) {
        }
}

APART static void update(void)
{
    compute(1000);
    usleep(4000);
}

static void await(pthread_cond_t *cond, int *count)
{
    pthread_mutex_lock(&guard);
    while (!*count && !finished)
        pthread_cond_wait(cond, &guard);
    *count -= *count > 0;
    pthread_mutex_unlock(&guard);
}

static void announce(pthread_cond_t *cond, int *count)
{
    pthread_mutex_lock(&guard);
    ++*count;
    pthread_cond_signal(cond);
    pthread_mutex_unlock(&guard);
}

/* Contention: locks of the program's own making. */

APART static void cond_lock(void)
{
    TIMED(await(&changed, &busy));
}

APART static void semaphore_lock(void)
{
    TIMED(sem_wait(&permits));
}

APART static void futex_lock(void)
{
    TIMED(while (__atomic_exchange_n(&queued, 1, __ATOMIC_ACQUIRE))
              syscall(SYS_futex, &queued, FUTEX_WAIT_PRIVATE, 1, NULL));
}

APART static void pipe_lock(void)
{
    char token;
    TIMED(if (read(ends[0], &token, 1) != 1) abort());
}

APART static void release(void (*lock)(void))
{
    if (lock == cond_lock) {
        announce(&changed, &busy);
    } else if (lock == semaphore_lock) {
        sem_post(&permits);
    } else if (lock == futex_lock) {
        __atomic_store_n(&queued, 0, __ATOMIC_RELEASE);
        syscall(SYS_futex, &queued, FUTEX_WAKE_PRIVATE, 1);
    } else if (write(ends[1], "", 1) != 1) {
        abort();
    }
    __asm__ volatile("");
}

static void (*shape_wait)(void);

APART static void transaction(void)
{
    shape_wait();
    update();
    release(shape_wait);
    __asm__ volatile("");
}

static void *client(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        transaction();
        usleep(500);
    }
    return unused;
}

static void open_lock(void)
{
    release(shape_wait);
}

/* Idleness. */

APART static void pool(void)
{
    TIMED(await(&changed, &queued));
}

APART static void consumer(void)
{
    TIMED(sem_wait(&permits));
}

APART static void timer(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 20000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    pthread_mutex_lock(&guard);
    TIMED(pthread_cond_timedwait(&changed, &guard, &deadline));
    pthread_mutex_unlock(&guard);
}

APART static void event_loop(void)
{
    char request;
    TIMED(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1));
    recv(ends[0], &request, 1, MSG_DONTWAIT);
}

APART static void followers(void)
{
    TIMED(await(&changed, &busy));
}

/* The leader awaits a request, and promotes a follower before it serves it. */
APART static void lead(void)
{
    char request;
    followers();
    if (read(ends[0], &request, 1) < 0)
        abort();
    announce(&changed, &busy);
}

static void *worker(void *unused)
{
    pthread_barrier_wait(&started);
    while (!finished) {
        shape_wait();
        compute(200);
    }
    return unused;
}

static void produce(void)
{
    pthread_barrier_wait(&started);
    busy = 0;
    announce(&changed, &busy);
    for (int i = 0; i < 4 * ROUNDS; i++) {
        usleep(5000);
        if (shape_wait == pool)
            announce(&changed, &queued);
        sem_post(&permits);
        if (write(ends[1], "", 1) != 1)
            abort();
    }
    pthread_mutex_lock(&guard);
    finished = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&guard);
    for (int i = 0; i < THREADS; i++)
        sem_post(&permits);
    close(ends[1]);
}

/* The lock that the C library keeps in each FILE. */

APART static void shared_stream(void)
{
    static char line[1 << 16];
    TIMED(fwrite(line, 1, sizeof(line), stderr));
}

static ssize_t write_slowly(void *unused, const char *data, size_t size)
{
    (void)unused, (void)data;
    update();
    return (ssize_t)size;
}

static void *logger(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        shared_stream();
        usleep(500);
    }
    return unused;
}

static void rest(void)
{
}

static const struct shape {
    const char *name;
    void (*wait)(void);
    void *(*thread)(void *);
    void (*main)(void);
} shapes[] = {
    {"cond_lock", cond_lock, client, open_lock},
    {"semaphore_lock", semaphore_lock, client, open_lock},
    {"futex_lock", futex_lock, client, open_lock},
    {"pipe_lock", pipe_lock, client, open_lock},
    {"pool", pool, worker, produce},
    {"consumer", consumer, worker, produce},
    {"timer", timer, worker, produce},
    {"event_loop", event_loop, worker, produce},
    {"followers", lead, worker, produce},
    {"shared_stream", shared_stream, logger, rest},
};

int main(int argc, char **argv)
{
    const struct shape *shape = shapes;
    while (argc == 2 && strcmp(shape->name, argv[1]) != 0)
        if (++shape == shapes + sizeof(shapes) / sizeof(*shapes))
            return 2;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || sem_init(&permits, 0, 0))
        return 1;
    pthread_barrier_init(&started, NULL, THREADS + 1);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    shape_wait = shape->wait;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, shape->thread, NULL);
    shape->main();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)waited_ns);
    return 0;
}
