/*
 * data_scenes SCENE [mended] [MILLISECONDS]: faults of memory access, and their remedies. Each
 * thread works for that much CPU time, on a CPU of its own, and the rounds are printed.
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define SIDE 2048
#define CELLS (SIDE * SIDE)
#define ADDITIONS 20000

static double grid[SIDE][SIDE];
static volatile double total;
static _Alignas(256) struct {
    long hits, misses;
    _Alignas(256) long far_misses;
} stats;
static _Alignas(256) struct slot {
    int owner;
    long done;
} slots[4];

static bool mended;
static long work_ms = 400;
static cpu_set_t allowed;

static void move_to_cpu(int index)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    index %= CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof(one), &one) != 0)
        abort();
}

static long thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void repeat(void (*round)(void *), void *data)
{
    long rounds = 0;
    const long start_ms = thread_ms();
    for (; thread_ms() < start_ms + work_ms; rounds++)
        round(data);
    printf("%.1f rounds a second\n", 1000.0 * (double)rounds / (double)(thread_ms() - start_ms));
}

KEPT static void sum_columns(void *unused)
{
    double sum = 0;
    for (int x = 0; x < SIDE; x++)
        for (int y = 0; y < SIDE; y++)
            sum += grid[y][x]; /* sum_columns loads */
    total = sum + (unused != NULL);
}

KEPT static void sum_rows(void *cells)
{
    double sum = 0;
    for (long i = 0; i < CELLS; i++)
        sum += ((double *)cells)[i];
    total = sum;
}

static void columns(void)
{
    memset(grid, 1, sizeof(grid));
    repeat(mended ? sum_rows : sum_columns, grid);
}

static volatile long width = SIDE / 2;

KEPT static void sum_matrix(void *cells)
{
    const long step = width;
    double sum = 0;
    for (long x = 0; x < step; x++)
        for (long at = x; at < CELLS; at += step)
            sum += ((double *)cells)[at];
    total = sum;
}

KEPT static void *make_cells(void)
{
    return memset(malloc(sizeof(grid)), 1, sizeof(grid)); /* make_cells allocates */
}

static void matrix(void)
{
    repeat(mended ? sum_rows : sum_matrix, make_cells());
}

KEPT static void follow(void *start)
{
    void **link = start;
    do
        link = *link;
    while (link != start);
}

static void chase(void)
{
    void **links = make_cells();
    for (long i = 0, at = 0, count = CELLS / 16; i < count; i++) {
        const long next = (at * 1103515245 + 12345) % count;
        links[at * 16] = &links[next * 16];
        at = next;
    }
    repeat(follow, links);
}

KEPT static void sum_scattered(void *unused)
{
    double sum = 0;
    for (unsigned i = 0, at = 1; i < CELLS / 16; i++) {
        at = at * 1103515245 + 12345;
        sum += ((double *)grid)[at >> 10];
    }
    total = sum + (unused != NULL);
}

static void scatter(void)
{
    memset(grid, 1, sizeof(grid));
    repeat(sum_scattered, NULL);
}

KEPT static void add_hits(void *counter)
{
    for (int i = 0; i < ADDITIONS; i++)
        __atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED); /* add_hits adds */
}

KEPT static void add_misses(void *counter)
{
    for (int i = 0; i < ADDITIONS; i++)
        __atomic_fetch_add((long *)counter, 2, __ATOMIC_RELAXED); /* add_misses adds */
}

static int second_cpu = 1;

static void *count_misses(void *counter)
{
    pthread_setname_np(pthread_self(), "second");
    move_to_cpu(second_cpu);
    repeat(add_misses, counter);
    return NULL;
}

static void count_both(long *hits, long *misses)
{
    pthread_t second;
    pthread_create(&second, NULL, count_misses, misses);
    move_to_cpu(0);
    repeat(add_hits, hits);
    pthread_join(second, NULL);
}

static void fields(void)
{
    count_both(&stats.hits, mended ? &stats.far_misses : &stats.misses);
}

static void elements(void)
{
    count_both(&slots[0].done, &slots[1].done);
}

static void counter(void)
{
    count_both(&stats.hits, &stats.hits);
}

static void one_cpu(void)
{
    second_cpu = 0;
    fields();
}

KEPT static void block(void)
{
    long *counts = aligned_alloc(256, 256); /* block allocates */
    count_both(memset(counts, 0, 256), counts + 1);
    free(counts);
}

/* When mended, each process has a copy of its own at the same address. */
static void processes(void)
{
    long *counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
                        MAP_ANONYMOUS | (mended ? MAP_PRIVATE : MAP_SHARED), -1, 0);
    if (fork() == 0) {
        count_misses(counts + 1);
        return;
    }
    move_to_cpu(0);
    repeat(add_hits, counts);
    wait(NULL);
}

/* These two want the first two CPUs on different nodes. */
static void remote(void)
{
    move_to_cpu(mended);
    memset(grid, 1, sizeof(grid));
    move_to_cpu(1);
    repeat(sum_rows, grid);
}

static void roam(void)
{
    move_to_cpu(0);
    memset(grid, 1, sizeof(grid));
    work_ms /= 4;
    for (int i = 1; i <= 4; i++) {
        move_to_cpu(i % 2);
        repeat(sum_rows, grid);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"columns", columns}, {"matrix", matrix},       {"chase", chase},
                  {"scatter", scatter}, {"fields", fields},       {"elements", elements},
                  {"counter", counter}, {"one_cpu", one_cpu},     {"block", block},
                  {"remote", remote},   {"processes", processes}, {"roam", roam}};
    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int i = 2; i < argc; i++) {
        mended |= strcmp(argv[i], "mended") == 0;
        work_ms = strtol(argv[i], NULL, 10) ?: work_ms;
    }
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
