/*
 * wait_causes SCENE: waits that different things end, each in a function of its own. It prints what
 * the waiting thread measured as JSON. A function may be preempted before its first reading of a
 * clock or after its last, so some times are pairs: as the function measured it, and as its caller
 * did.
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 40
#define PAGE_BYTES 65536
#define QUESTIONS 4000
#define DOZERS 300
#define STROKES 30000

static int ends[2];
static sem_t asked, answered;

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static long sleep_count(void)
{
    struct rusage usage;
    require(getrusage(RUSAGE_THREAD, &usage) == 0, "getrusage");
    return usage.ru_nvcsw;
}

static void print_bounds(const char *name, uint64_t (*read_ns)(void), uint64_t (*measure_ns)(void))
{
    const uint64_t before_ns = read_ns();
    const uint64_t inner_ns = measure_ns();
    const uint64_t outer_ns = read_ns() - before_ns;
    printf("{\"%s\": [%" PRIu64 ", %" PRIu64 "]}\n", name, inner_ns, outer_ns);
    fflush(stdout);
}

/* A thread that is held up for all of its timeout does not sleep, so the kernel counts those. */
static NOINLINE uint64_t await_timer(void)
{
    uint64_t wait_ns = 0;
    for (int sleeps = 0; sleeps < ROUNDS;) {
        const long before = sleep_count();
        const uint64_t start_ns = now_ns();
        poll(NULL, 0, 5);
        const uint64_t length_ns = now_ns() - start_ns;
        if (sleep_count() == before)
            continue;
        wait_ns += length_ns;
        sleeps++;
    }
    return wait_ns;
}

static void use_timer(void)
{
    print_bounds("wait_ns", now_ns, await_timer);
}

static void use_timer_and_die(void)
{
    use_timer();
    raise(SIGKILL);
}

static NOINLINE void await_sync(int fd)
{
    static char page[PAGE_BYTES] = "not a hole";
    for (int i = 0; i < ROUNDS / 4; i++)
        require(write(fd, page, sizeof(page)) == sizeof(page) && fsync(fd) == 0, "fsync");
}

static NOINLINE void await_page(const volatile char *pages)
{
    for (size_t i = 0; i < ROUNDS / 4; i++)
        (void)pages[i * PAGE_BYTES];
}

static void use_disk(void)
{
    const size_t size = ROUNDS / 4 * PAGE_BYTES;
    const int fd = open("pages", O_RDWR | O_CREAT | O_TRUNC, 0600);
    await_sync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    require(pages != MAP_FAILED && madvise(pages, size, MADV_RANDOM) == 0, "mmap");
    await_page(pages);
}

static NOINLINE void send_bytes(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        usleep(2000);
        require(write(ends[1], "?", 1) == 1, "write");
    }
}

static NOINLINE void await_bytes(void)
{
    char byte;
    for (int i = 0; i < ROUNDS; i++)
        require(read(ends[0], &byte, 1) == 1, "read");
}

/* As `receiver | sender`: the first writes its port, and the second reads it. */
static void receive_packets(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    ends[0] = socket(AF_INET, SOCK_DGRAM, 0);
    require(bind(ends[0], (struct sockaddr *)&address, size) == 0 &&
                getsockname(ends[0], (struct sockaddr *)&address, &size) == 0 &&
                write(1, &address.sin_port, sizeof(address.sin_port)) > 0,
            "bind");
    await_bytes();
}

static void send_packets(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ends[1] = socket(AF_INET, SOCK_DGRAM, 0);
    require(read(0, &address.sin_port, sizeof(address.sin_port)) > 0 &&
                connect(ends[1], (struct sockaddr *)&address, sizeof(address)) == 0,
            "connect");
    send_bytes();
}

static NOINLINE void await_child(void)
{
    wait(NULL);
}

static void use_child(void)
{
    require(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        send_bytes();
        usleep(50000);
        _exit(0);
    }
    await_bytes();
    await_child();
}

/* Two callers with frames of one size wait in one wrapper, far too often for a stack each. */
static NOINLINE uint64_t ask(void)
{
    sem_post(&asked);
    const uint64_t start_ns = now_ns();
    sem_wait(&answered);
    return now_ns() - start_ns;
}

static NOINLINE uint64_t ask_often(void)
{
    return ask();
}

static NOINLINE uint64_t ask_seldom(void)
{
    return ask();
}

static NOINLINE void answer_soon(void)
{
    usleep(100);
    sem_post(&answered);
}

static NOINLINE void answer_late(void)
{
    usleep(800);
    sem_post(&answered);
}

static void *answer(void *unused)
{
    for (int i = 0; i < QUESTIONS; i++) {
        sem_wait(&asked);
        (i % 10 ? answer_soon : answer_late)();
    }
    return unused;
}

static void use_wrapper(void)
{
    uint64_t often_ns = 0, seldom_ns = 0;
    pthread_t partner;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_create(&partner, NULL, answer, NULL);
    for (int i = 0; i < QUESTIONS; i++)
        *(i % 10 ? &often_ns : &seldom_ns) += (i % 10 ? ask_often : ask_seldom)();
    pthread_join(partner, NULL);
    printf("{\"ask_often\": %" PRIu64 ", \"ask_seldom\": %" PRIu64 "}\n", often_ns, seldom_ns);
}

/* On one CPU, `client | server`: the client keeps the CPU after each request. */
static void be_client(void)
{
    while (write(1, "?", 1) == 1) {
        BURN_MS(2);
        usleep(2000);
    }
}

static uint64_t queued_ns(void)
{
    char text[128] = "", *rest;
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    require(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0, "schedstat");
    strtoull(text, &rest, 10);
    return strtoull(rest, NULL, 10);
}

static NOINLINE uint64_t serve(void)
{
    char requests[4096];
    const uint64_t before_ns = queued_ns();
    for (int i = 0; i < 2 * ROUNDS; i++)
        require(read(0, requests, sizeof(requests)) > 0, "read");
    return queued_ns() - before_ns;
}

static void be_server(void)
{
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    print_bounds("runqueue_ns", queued_ns, serve);
}

/* Two processes wake each other through pipes, tens of thousands of times a second. */
static NOINLINE void await_ball(void)
{
    char ball;
    require(read(ends[0], &ball, 1) == 1, "read");
}

static NOINLINE void return_balls(int from)
{
    for (char ball; read(from, &ball, 1) == 1;)
        require(write(ends[1], &ball, 1) == 1, "write");
}

static void rally(void)
{
    int serves[2];
    require(pipe(ends) == 0 && pipe(serves) == 0, "pipe");
    /* A waking then preempts nobody, so most strokes are followed by a sleep. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    if (fork() == 0) {
        close(serves[1]);
        return_balls(serves[0]);
        _exit(0);
    }
    long sleeps = 0;
    for (int i = 0; i < STROKES; i++) {
        require(write(serves[1], "?", 1) == 1, "write");
        const long before = sleep_count();
        await_ball();
        sleeps += sleep_count() - before;
    }
    printf("{\"pid\": %d, \"sleeps\": %ld}\n", getpid(), sleeps);
    fflush(stdout);
}

static NOINLINE void rally_and_rest(void)
{
    rally();
    pause();
}

/* Many threads, each of which is busy for a moment and then sleeps for long. */
static void *nap_and_sleep(void *seed)
{
    for (const uint64_t end_ns = now_ns() + 3500000000; now_ns() < end_ns;) {
        for (int i = 0; i < ROUNDS / 2; i++)
            usleep(100);
        usleep(20000 + (uint32_t)rand_r(seed) % 60000);
    }
    return NULL;
}

static void doze(void)
{
    pthread_t threads[DOZERS];
    uint32_t seeds[DOZERS];
    for (uint32_t i = 0; i < DOZERS; i++) {
        seeds[i] = i;
        require(pthread_create(&threads[i], NULL, nap_and_sleep, &seeds[i]) == 0, "pthread_create");
    }
    for (uint32_t i = 0; i < DOZERS; i++)
        pthread_join(threads[i], NULL);
}

/* Without a system call. */
static void stay_busy(uint64_t length_ns)
{
    for (const uint64_t end_ns = now_ns() + length_ns; now_ns() < end_ns;)
        continue;
}

/* With others on its CPU, it is off it as often for being preempted as for a sleep. */
static void take_turns(void)
{
    const long before = sleep_count();
    for (const uint64_t end_ns = now_ns() + 3500000000; now_ns() < end_ns;) {
        stay_busy(100000);
        sched_yield();
        usleep(100);
    }
    printf("{\"sleeps\": %ld}\n", sleep_count() - before);
}

/* As on a hot lock, each sleep is followed by waits that never sleep. */
static void lose_races(void)
{
    static uint32_t still, changed = 1;
    const long before = sleep_count();
    long calls = 0;
    for (const uint64_t end_ns = now_ns() + 3500000000; now_ns() < end_ns; calls++) {
        syscall(SYS_futex, &still, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 300000});
        for (int i = 0; i < ROUNDS / 2; i++) {
            stay_busy(20000);
            syscall(SYS_futex, &changed, FUTEX_WAIT_PRIVATE, 0, NULL);
            syscall(SYS_futex, &changed, FUTEX_WAKE_PRIVATE, 1);
        }
    }
    printf("{\"sleeps\": %ld, \"calls\": %ld}\n", sleep_count() - before, calls);
}

/* After a preemption it has no occasion to tell that it is back. */
static void compute(void)
{
    stay_busy(3500000000);
    printf("{\"runqueue_ns\": %" PRIu64 "}\n", queued_ns());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"timer", use_timer},     {"disk", use_disk},    {"receiver", receive_packets},
                  {"sender", send_packets}, {"child", use_child},  {"wrapper", use_wrapper},
                  {"client", be_client},    {"server", be_server}, {"killed", use_timer_and_die},
                  {"rally", rally},         {"doze", doze},        {"resting", rally_and_rest},
                  {"turns", take_turns},    {"races", lose_races}, {"compute", compute}};
    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
