/* heap_scenes SCENE [ARGUMENT...]: allocates in known amounts, each kind from its own function. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define MIB ((size_t)1 << 20)
#define TIMES(count) for (long left = (count); left > 0; left--)

static char **arguments;

/* Keeps the compiler from leaving an allocation out, or from making it a tail call. */
static inline void *used(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static long number(int index)
{
    return strtol(arguments[index], NULL, 10);
}

#define RELATIVE(name, call)            \
    static APART void with_##name(void) \
    {                                   \
        TIMES(100)                      \
        free(used(call));               \
    }

static void *aligned_by_posix(size_t size)
{
    void *block = NULL;
    return posix_memalign(&block, 64, size) ? NULL : block;
}

RELATIVE(malloc, malloc(1001))
RELATIVE(calloc, calloc(2, 501))
RELATIVE(realloc, realloc(used(NULL), 1003))
RELATIVE(reallocarray, reallocarray(used(NULL), 4, 251))
RELATIVE(memalign, memalign(32, 1005))
RELATIVE(aligned_alloc, aligned_alloc(16, 1008))
RELATIVE(posix_memalign, aligned_by_posix(1009))
RELATIVE(valloc, valloc(1010))
RELATIVE(strdup, strdup(arguments[0]))

/* A failure leaves the block, and errno, as the allocator did. */
static APART void with_failures(void)
{
    void *block = used(malloc(77));
    errno = 0;
    if (realloc(block, (size_t)used((void *)-4096)) || errno != ENOMEM)
        abort();
    errno = EDOM;
    free(used(calloc(1, 23)));
    if (errno != EDOM)
        abort();
}

static APART void with_mmap(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    used(mmap(NULL, 64 * MIB, PROT_NONE, flags, -1, 0));
    char *mapped = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, flags, -1, 0);
    munmap(mapped + MIB, 2 * MIB);
    munmap(mapped + 7 * MIB, MIB);
    used(mapped);
}

static APART void with_mremap(void)
{
    void *mapped = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    munmap(mremap(mapped, MIB, 3 * MIB, MREMAP_MAYMOVE), 3 * MIB);
    used(NULL);
}

static APART void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        free(used(malloc(5)));
    used(NULL);
}

static APART void in_handler(int number)
{
    free(used(malloc((size_t)number)));
}

static APART void with_alloca(void)
{
    used(alloca((size_t)used((void *)100)));
    descend(300);
    used(NULL);
}

static void relatives(void)
{
    with_malloc(), with_calloc(), with_realloc(), with_reallocarray(), with_memalign();
    with_aligned_alloc(), with_posix_memalign(), with_valloc(), with_strdup();
    with_failures(), with_mmap(), with_mremap(), with_alloca();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
}

#define HANDED 20000
static void *handed[4][HANDED];

static APART void *produce(void *row)
{
    pthread_setname_np(pthread_self(), "producer");
    for (size_t i = 0; i < HANDED; i++)
        ((void **)row)[i] = malloc(48);
    return NULL;
}

static APART void *consume(void *row)
{
    for (size_t i = 0; i < HANDED - 10; i++)
        free(((void **)row)[i]);
    return NULL;
}

static void on_four_threads(void *(*work)(void *row))
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, handed[i]);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static APART void *before_fork(void)
{
    return used(malloc(3000));
}

static APART void in_child(void)
{
    TIMES(7)
    free(used(malloc(2000)));
}

/* Threads free each other's blocks; a child frees its parent's, and execs. */
static void family(void)
{
    on_four_threads(produce);
    on_four_threads(consume);
    handed[0][0] = before_fork();
    if (fork() == 0) {
        free(handed[0][0]);
        in_child();
        execl("/proc/self/exe", "heap_scenes", "relatives", NULL);
    }
    wait(NULL);
}

/* Each is unloaded before the next is loaded, as a rule at the same address. */
static void plugins(void)
{
    for (char **path = arguments + 1; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "enter_plugin"))();
        dlclose(plugin);
    }
}

#define BLOCKS_OF(name, count, size)         \
    static APART void name(void **blocks)    \
    {                                        \
        for (size_t i = 0; i < (count); i++) \
            blocks[i] = malloc(size);        \
    }

BLOCKS_OF(hold_early, 100, 30000)
BLOCKS_OF(hold_at_peak, 200, 40000)
BLOCKS_OF(hold_late, 100, 50000)

static void free_all(void **blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

/* Its peak passes long before anybody can look. */
static void peak(void)
{
    hold_early(handed[0]);
    hold_at_peak(handed[1]);
    free_all(handed[1], 200);
    free_all(handed[0], 50);
    hold_late(handed[2]);
}

#define CHURN(name, count, size)       \
    static APART void name(long scale) \
    {                                  \
        TIMES(scale *(count))          \
        free(used(malloc(size)));      \
    }

CHURN(churn_tiny, 100000, 24)
CHURN(churn_small, 10000, 700)
CHURN(churn_near_interval, 500, 20000)
CHURN(churn_large, 10, 3000000)

static void churn(void)
{
    churn_tiny(number(1)), churn_small(number(1)), churn_near_interval(number(1));
    churn_large(number(1));
}

static APART void *remember_request(void *list)
{
    void **node = memset(malloc(64 << 10), 1, 64 << 10);
    *node = list;
    return node;
}

static APART void *fill_cache(void *old)
{
    free(old);
    return used(memset(used(malloc(32 << 10)), 1, 32 << 10));
}

static APART void answer_request(void)
{
    free(used(malloc(100000)));
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* server MILLISECONDS LEAKS: a request a millisecond, by the clock. Its cache is full after 400. */
static void server(void)
{
    static void *list, *cache[400];
    const long start_ms = now_ms();
    for (long served = 0; served < number(1); served++) {
        while (now_ms() - start_ms < served)
            usleep(2000);
        cache[served % 400] = fill_cache(cache[served % 400]);
        answer_request();
        if (number(2))
            list = remember_request(list);
    }
    if (arguments[3])
        raise(SIGKILL);
}

static APART void write_header(volatile char *record)
{
    record[0] = 1;
}

static APART void write_body(volatile char *record, size_t page_bytes)
{
    for (size_t page = 1; page < 4; page++)
        record[page * page_bytes] = 1;
}

/* 128 MiB of records of four pages, so that the page faults come in a fixed cycle. */
static void records(void)
{
    const size_t page_bytes = (size_t)getpagesize(), size = 128 << 20;
    char *all = used(aligned_alloc(page_bytes, size));
    for (char *record = all; record < all + size; record += 4 * page_bytes) {
        write_header(record);
        write_body(record, page_bytes);
    }
    free(all);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"relatives", relatives}, {"family", family}, {"plugins", plugins},
                  {"peak", peak},           {"churn", churn},   {"server", server},
                  {"records", records}};
    arguments = argv + 1;
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++)
        if (strcmp(scenes[i].name, argv[1]) == 0)
            return scenes[i].play(), 0;
    return 2;
}
