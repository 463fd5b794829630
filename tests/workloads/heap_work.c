/*
 * heap_work pairs COUNT: mallocs and frees small blocks, and prints the seconds that this took.
 * heap_work hold COUNT: keeps so many, each reachable.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define RING 256

static void *volatile list;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void pairs(long count)
{
    static void *volatile ring[RING];
    for (long i = 0; i < count; i++) {
        free(ring[i % RING]);
        ring[i % RING] = malloc(16 + (size_t)(i % 8) * 16);
    }
}

static __attribute__((noinline)) void hold(long count)
{
    for (long i = 0; i < count; i++) {
        void **node = malloc(24);
        *node = list;
        list = node;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const double start_s = now_s();
    (strcmp(argv[1], "pairs") == 0 ? pairs : hold)(strtol(argv[2], NULL, 10));
    printf("%.6f\n", now_s() - start_s);
    return 0;
}
