/*
 * Runs a loop from memory that it makes executable in the way named. Usage: new_code WAY
 * MILLISECONDS WAY is map, protect, memfd or segment; or crowded, which protects while other
 * threads keep the lock on its mappings busy, and afterwards says "done" and stays.
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define SIZE 65536
#define CROWD_COUNT 3
#define WRITABLE (PROT_READ | PROT_WRITE)

/* Counts its argument down to zero. */
#ifdef __x86_64__
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static atomic_bool is_protected;
static atomic_int crowding_count;

static void *crowd(void *unused)
{
    crowding_count++;
    while (!is_protected)
        munmap(mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), SIZE);
    return unused;
}

static void start_crowd(void)
{
    pthread_t thread;
    for (int i = 0; i < CROWD_COUNT; i++)
        pthread_create(&thread, NULL, crowd, NULL);
    while (crowding_count < CROWD_COUNT)
        continue;
}

static char *make_memory(const char *way)
{
    if (strcmp(way, "segment") == 0) {
        const int id = shmget(IPC_PRIVATE, SIZE, 0700);
        char *memory = shmat(id, NULL, SHM_EXEC);
        shmctl(id, IPC_RMID, NULL);
        return memory;
    }
    if (strcmp(way, "memfd") == 0) {
        const int fd = memfd_create("code", 0);
        return ftruncate(fd, SIZE) == 0 ? mmap(NULL, SIZE, WRITABLE | PROT_EXEC, MAP_SHARED, fd, 0)
                                        : MAP_FAILED;
    }
    return mmap(NULL, SIZE, WRITABLE | (strcmp(way, "map") == 0 ? PROT_EXEC : 0),
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **arguments)
{
    char *code = count == 3 ? make_memory(arguments[1]) : MAP_FAILED;
    if (code == MAP_FAILED)
        return 2;
    memcpy(code, loop, sizeof(loop));
    __builtin___clear_cache(code, code + sizeof(loop));
    const bool is_crowded = strcmp(arguments[1], "crowded") == 0;
    if (is_crowded)
        start_crowd();
    if ((is_crowded || strcmp(arguments[1], "protect") == 0) &&
        mprotect(code, SIZE, PROT_READ | PROT_EXEC) != 0)
        return 2;
    is_protected = true;
    const uint64_t end_ns = thread_cpu_ns() + strtoull(arguments[2], NULL, 10) * 1000000;
    while (thread_cpu_ns() < end_ns)
        ((void (*)(long))code)(1000000);
    if (is_crowded) {
        dprintf(STDOUT_FILENO, "done\n");
        pause();
    }
    return 0;
}
