/* Waits that differ in how they are made and in what ends them. Each scene prints its own truth. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa)) static
#define ROUNDS 10
#define NAP_US 10000
/* Keeps the call before it from being a tail call. */
#define STAY() __asm__ volatile("")

static uint64_t waited_ns;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

#define TIMED(statement)                                                                          \
    do {                                                                                          \
        const uint64_t start_ns = read_clock(CLOCK_MONOTONIC);                                    \
        statement;                                                                                \
        __atomic_fetch_add(&waited_ns, read_clock(CLOCK_MONOTONIC) - start_ns, __ATOMIC_RELAXED); \
    } while (0)

static void check(int fine)
{
    if (!fine)
        abort();
}

/* A lock made of a condition variable. */

static pthread_mutex_t row_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t row_changed = PTHREAD_COND_INITIALIZER;
static int row_is_busy;

NAMED void lock_row(void)
{
    pthread_mutex_lock(&row_mutex);
    while (row_is_busy)
        TIMED(pthread_cond_wait(&row_changed, &row_mutex));
    row_is_busy = 1;
    pthread_mutex_unlock(&row_mutex);
    STAY();
}

NAMED void commit(void)
{
    usleep(NAP_US);
    pthread_mutex_lock(&row_mutex);
    row_is_busy = 0;
    pthread_mutex_unlock(&row_mutex);
    pthread_cond_signal(&row_changed);
    STAY();
}

NAMED void *client(void *unused)
{
    pthread_setname_np(pthread_self(), "client");
    for (int i = 0; i < ROUNDS; i++) {
        lock_row();
        commit();
        usleep(500);
    }
    return unused;
}

NAMED void row(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, client, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

/* One process waits, and another ends each wait. */

static int fds[2], events_fd, semaphores;
static sem_t *shared_semaphore;
static pid_t waiter;

NAMED void between_processes(void (*await)(void), void (*rouse)(void))
{
    waiter = getpid();
    if (fork() == 0) {
        for (int i = 0; i < ROUNDS; i++) {
            usleep(2 * NAP_US);
            rouse();
        }
        usleep(2 * NAP_US);
        _exit(0);
    }
    for (int i = 0; i < ROUNDS; i++)
        TIMED(await());
    wait(NULL);
}

NAMED void await_byte(void)
{
    char byte;
    check(read(fds[0], &byte, 1) == 1);
}

NAMED void send_byte(void)
{
    check(write(fds[1], "?", 1) == 1);
}

static void pipes(void)
{
    check(pipe(fds) == 0);
    between_processes(await_byte, send_byte);
}

static void loopback(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    check(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    getsockname(listener, (struct sockaddr *)&address, &size);
    fds[1] = socket(AF_INET, SOCK_STREAM, 0);
    check(connect(fds[1], (struct sockaddr *)&address, size) == 0);
    fds[0] = accept(listener, NULL, NULL);
    between_processes(await_byte, send_byte);
}

NAMED void await_latch(void)
{
    struct signalfd_siginfo signal;
    check(epoll_pwait(events_fd, &(struct epoll_event){0}, 1, 20000, NULL) == 1);
    check(read(fds[0], &signal, sizeof(signal)) > 0);
}

NAMED void set_latch(void)
{
    check(kill(waiter, SIGRTMIN) == 0);
}

static void latch(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    fds[0] = signalfd(-1, &signals, 0);
    events_fd = epoll_create1(0);
    epoll_ctl(events_fd, EPOLL_CTL_ADD, fds[0], &(struct epoll_event){EPOLLIN});
    between_processes(await_latch, set_latch);
}

NAMED void take_system_v(void)
{
    check(semop(semaphores, &(struct sembuf){0, -1, 0}, 1) == 0);
}

NAMED void give_system_v(void)
{
    check(semop(semaphores, &(struct sembuf){0, 1, 0}, 1) == 0);
}

static void system_v(void)
{
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    between_processes(take_system_v, give_system_v);
    semctl(semaphores, 0, IPC_RMID);
}

NAMED void take_ticket(void)
{
    check(sem_wait(shared_semaphore) == 0);
}

NAMED void give_ticket(void)
{
    check(sem_post(shared_semaphore) == 0);
}

static void make_semaphore(void)
{
    shared_semaphore =
        mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared_semaphore, 1, 0);
}

static void shared(void)
{
    make_semaphore();
    between_processes(take_ticket, give_ticket);
}

NAMED void *ticket_giver(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        usleep(2 * NAP_US);
        give_ticket();
    }
    return unused;
}

static void tickets(void)
{
    pthread_t thread;
    make_semaphore();
    pthread_create(&thread, NULL, ticket_giver, NULL);
    for (int i = 0; i < ROUNDS; i++)
        TIMED(take_ticket());
    pthread_join(thread, NULL);
}

/* Waits that nobody ends. */

NAMED void poll_in_vain(void)
{
    check(poll(NULL, 0, NAP_US / 1000) == 0);
}

NAMED void select_in_vain(void)
{
    check(select(0, NULL, NULL, NULL, &(struct timeval){0, NAP_US}) == 0);
}

NAMED void wait_in_vain(void)
{
    const uint64_t deadline_ns = read_clock(CLOCK_REALTIME) + NAP_US * 1000;
    const struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
    pthread_mutex_lock(&row_mutex);
    check(pthread_cond_timedwait(&row_changed, &row_mutex, &deadline) != 0);
    pthread_mutex_unlock(&row_mutex);
}

static void timeouts(void)
{
    for (int i = 0; i < 5; i++) {
        poll_in_vain();
        select_in_vain();
        wait_in_vain();
    }
}

NAMED void save(int fd)
{
    check(pwrite(fd, "?", 1, 0) == 1 && fsync(fd) == 0);
}

NAMED void touch(const volatile char *page)
{
    (void)*page;
}

/* Its truth is the number of faults that went to the disk. */
static void disk(void)
{
    const int fd = open("data", O_RDWR | O_CREAT, 0600);
    struct rusage before, after;
    for (int i = 0; i < ROUNDS; i++) {
        save(fd);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
        getrusage(RUSAGE_SELF, &before);
        touch(page);
        getrusage(RUSAGE_SELF, &after);
        waited_ns += after.ru_majflt > before.ru_majflt && after.ru_nvcsw > before.ru_nvcsw;
        munmap(page, 1);
    }
}

/* A server that a client on its CPU wakes, and then keeps from running. */

static void requests(void)
{
    for (int i = 0; i < 200; i++) {
        usleep(1000);
        check(write(STDOUT_FILENO, "?", 1) == 1);
        const uint64_t end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + 2000000;
        while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns)
            continue;
    }
    usleep(250000);
    exit(0);
}

static void queued(void)
{
    char request;
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    while (read(STDIN_FILENO, &request, 1) == 1)
        continue;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    check(file && fscanf(file, "%*u %lu", &waited_ns) == 1);
}

/* Locks that have one address in turn. */

NAMED void *pay(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

NAMED void *look_up(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return lock;
}

NAMED void fight(pthread_mutex_t *lock, void *(*rival)(void *))
{
    pthread_t thread;
    pthread_mutex_init(lock, NULL);
    pthread_mutex_lock(lock);
    unsigned char without_waiter[sizeof(*lock)];
    memcpy(without_waiter, lock, sizeof(*lock));
    pthread_create(&thread, NULL, rival, lock);
    while (memcmp(without_waiter, (const unsigned char *)lock, sizeof(*lock)) == 0)
        usleep(1000);
    usleep(5 * NAP_US);
    pthread_mutex_unlock(lock);
    pthread_join(thread, NULL);
    pthread_mutex_destroy(lock);
}

static void reuse(void)
{
    pthread_mutex_t *lock = malloc(sizeof(*lock));
    for (int i = 0; i < 3; i++)
        fight(lock, pay);
    fight(lock, look_up);
    free(lock);
}

/* A sleep that a signal handler jumps out of. */

static sigjmp_buf way_out;

static void jump_out(int signal)
{
    siglongjmp(way_out, signal);
}

/* It is timed from outside the call, so it must be long beside a time slice lost there. */
NAMED void doze(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 60 * NAP_US}, NULL);
    sleep(20);
    STAY();
}

static void jump(void)
{
    signal(SIGALRM, jump_out);
    TIMED(if (!sigsetjmp(way_out, 1)) doze());
    const uint64_t end_ns = read_clock(CLOCK_MONOTONIC) + 400000000;
    while (read_clock(CLOCK_MONOTONIC) < end_ns)
        continue;
}

/* A rare function whose return is that of a hot one. */

static volatile int sink;

NAMED void hot_lock(void)
{
    sink++;
}

NAMED void rare_lock(void)
{
    sink--;
    hot_lock();
}

static void rare(void)
{
    for (int i = 0; i < 200; i++) {
        rare_lock();
        for (int j = 0; j < 400; j++)
            hot_lock();
        usleep(2000);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"row", row},           {"pipe", pipes},        {"loopback", loopback},
                  {"latch", latch},       {"system-v", system_v}, {"shared", shared},
                  {"tickets", tickets},   {"timeouts", timeouts}, {"disk", disk},
                  {"requests", requests}, {"queued", queued},     {"reuse", reuse},
                  {"jump", jump},         {"rare", rare}};
    for (size_t i = 0; count == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(arguments[1], scenes[i].name) == 0) {
            scenes[i].play();
            return printf("%lu\n", waited_ns) < 0;
        }
    }
    return 2;
}
