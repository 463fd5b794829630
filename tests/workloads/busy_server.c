/*
 * busy_server: works until it is ended. Two threads fight over table_lock in look_up(), and
 * remember() allocates. Once the file `change` exists, they work in compact() instead.
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT_BLOCKS 64
#define BLOCK_BYTES (100 * 1000)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept[KEPT_BLOCKS];
static size_t kept_count;

static NOINLINE void remember(void)
{
    const size_t place = kept_count++ % KEPT_BLOCKS;
    free(kept[place]);
    kept[place] = malloc(BLOCK_BYTES);
}

static NOINLINE void look_up(void)
{
    pthread_mutex_lock(&table_lock);
    BURN_MS(3);
    remember();
    pthread_mutex_unlock(&table_lock);
    usleep(2000);
}

static NOINLINE void compact(void)
{
    BURN_MS(2);
    usleep(2000);
}

static void *serve(void *unused)
{
    for (;;)
        (access("change", F_OK) == 0 ? compact : look_up)();
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, serve, NULL);
    printf("serving as \033[2J%d\n", getpid());
    fflush(stdout);
    serve(NULL);
}
