/*
 * memory_errors CASE...: commits each named error, or does something that is none, and prints what
 * it then sees. A comment with a colon marks a line that the tests expect to be named.
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

/* Keeps the compiler from knowing where a pointer came from. */
static void *hide(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static APART char *obtain(size_t size)
{
    char *block = hide(malloc(size)); /* line: allocation */
    return hide(memset(block, 'a', size));
}

static APART void release(void *block)
{
    free(hide(block)); /* line: free */
    NO_TAIL_CALL;
}

static APART void store(volatile char *place)
{
    *place = 'b'; /* line: write */
}

static APART char load(const volatile char *place)
{
    return *place; /* line: read */
}

/* The sizes leave glibc some slack, so that without guards all of these pass unnoticed. */
static APART void overflow(void)
{
    char *block = obtain(32);
    store(block + 32);
    printf("%c\n", load(block + 32));
    release(block);
}

static APART void overread(void)
{
    char *block = obtain(8192);
    load(block + 8195);
    release(block);
}

static APART void off_by_one(void)
{
    char *block = obtain(13);
    store(block + 13);
    release(block);
}

static APART void never_freed(void)
{
    store(obtain(5) + 6);
    NO_TAIL_CALL;
}

static APART void underflow(void)
{
    hide(obtain(100));
    store(obtain(100) - 9);
    NO_TAIL_CALL;
}

static APART void late_read(void)
{
    char *block = obtain(64);
    release(block);
    printf("%c\n", load(block + 40));
}

static APART void after_realloc(void)
{
    char *block = obtain(48);
    hide(obtain(48));
    char *larger = hide(realloc(hide(block), 4000));
    store(block + 20);
    printf("%c\n", larger[47]);
    release(larger);
}

static APART void double_free(void)
{
    char *block = obtain(24);
    release(block);
    release(block);
    NO_TAIL_CALL;
}

static APART void inner_free(void)
{
    release(obtain(80) + 16);
    NO_TAIL_CALL;
}

static APART void stack_free(void)
{
    _Alignas(16) char local[64] = "";
    release(local + 32);
    NO_TAIL_CALL;
}

static APART void global_free(void)
{
    static _Alignas(16) char global[64];
    release(global + 32);
    NO_TAIL_CALL;
}

static APART void long_overflow(void)
{
    char *block = obtain(16);
    hide(obtain(16));
    for (int i = 0; i < 14000; i++)
        store(block + i);
}

static APART void system_calls(void)
{
    int ends[2];
    char *freed = obtain(64), *small = obtain(32), *path = obtain(64);
    memcpy(path + 32, "/dev/null", sizeof("/dev/null"));
    release(freed);
    release(path);
    if (pipe(ends) != 0)
        exit(1);
    const ssize_t written = writev(ends[1], &(struct iovec){freed + 20, 40}, 1);
    const ssize_t got = read(ends[0], small, 40);
    const int fd = open(path + 32, O_RDONLY);
    printf("%zd %zd %c %d\n", written, got, load(small + 39), fd > 0);
}

static void *overflow_with_signals_blocked(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    overflow();
    return unused;
}

static void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, overflow_with_signals_blocked, NULL);
    pthread_join(thread, NULL);
}

static char *awaited;

static void on_user_signal(int number)
{
    printf("%d %c\n", number, load(awaited + 40));
}

static void in_handler(void)
{
    struct sigaction action = {.sa_handler = on_user_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    awaited = obtain(64);
    release(awaited);
    raise(SIGUSR1);
}

static APART void in_child(void)
{
    char *block = obtain(64);
    release(block);
    if (fork() == 0) {
        load(block + 40);
        execlp("true", "true", NULL);
    }
    wait(NULL);
}

static sigjmp_buf recovery;

static void on_fault(int number, siginfo_t *signal, void *context)
{
    printf("signal %d at %s\n", number,
           context && signal->si_addr == awaited ? "that place" : "another");
    siglongjmp(recovery, 1);
}

static void fault_at(char *place)
{
    awaited = place;
    if (!sigsetjmp(recovery, 1))
        store(place);
}

/* Its handler gets its own faults, also on a guarded block that it has protected, and none of ours.
 */
static void own_handler(void)
{
    const size_t page_bytes = (size_t)getpagesize();
    struct sigaction old;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &old);
    printf("default before: %d\n", old.sa_handler == SIG_DFL && !(old.sa_flags & SA_SIGINFO));
    fault_at(hide((void *)8));
    overflow();
    char *page = aligned_alloc(page_bytes, page_bytes);
    mprotect(page, page_bytes, PROT_READ);
    fault_at(page);
    printf("own before: %d\n", (void *)signal(SIGSEGV, SIG_IGN) == (void *)on_fault);
    raise(SIGSEGV);
    late_read();
}

static void on_last_fault(int number)
{
    printf("once %d\n", number);
}

static void crash(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_last_fault, .sa_flags = SA_RESETHAND},
              NULL);
    store(hide((void *)8));
}

static void killed(void)
{
    raise(SIGSEGV);
}

static void *churn(void *seed)
{
    static char *shared[64];
    uint64_t random = (uintptr_t)seed;
    for (int i = 0; i < 1500; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        const size_t size = (random >> 33) % (i % 50 ? 300 : 40000),
                     alignment = (size_t)16 << i % 11;
        char *block = hide(i % 3 ? calloc(1, size) : memalign(alignment, size));
        if (i % 3 ? size && (block[0] || block[size - 1]) : (uintptr_t)block % alignment != 0)
            abort();
        memset(block, 'c', malloc_usable_size(block));
        block = hide(realloc(block, size + 9));
        block[size] = '\0';
        if (strlen(block) != size)
            abort();
        free(__atomic_exchange_n(&shared[random >> 58], block, __ATOMIC_ACQ_REL));
    }
    return NULL;
}

/* Threads use every byte that they may, and free each other's blocks. */
static void correct(void)
{
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    FILE *stream = fmemopen(obtain(10), 10, "r");
    printf("%zu\n", fread(obtain(16), 1, (size_t)hide((void *)100), stream));
}

/* Keeps more blocks than the kernel has mappings for, and then maps many regions of its own. */
static void many(void)
{
    for (int i = 0; i < 70000; i++)
        hide(obtain(24));
    int count = 0;
    while (count < 30000 && mmap(NULL, 1, count % 2 ? PROT_READ : PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        count++;
    printf("%d\n", count);
}

/* For sampling: the same error in every block. */
static void often(void)
{
    for (int i = 0; i < 1000000; i++) {
        char *block = obtain(32);
        store(block + 32);
        release(block);
    }
}

#define CASE(name)  \
    {               \
#name, name \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(overflow),    CASE(overread),      CASE(off_by_one),   CASE(never_freed), CASE(underflow),
    CASE(late_read),   CASE(after_realloc), CASE(double_free),  CASE(inner_free),  CASE(stack_free),
    CASE(global_free), CASE(long_overflow), CASE(system_calls), CASE(in_thread),   CASE(in_handler),
    CASE(in_child),    CASE(own_handler),   CASE(crash),        CASE(killed),      CASE(correct),
    CASE(many),        CASE(often),
};

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
            if (strcmp(argv[word], cases[i].name) == 0)
                cases[i].run();
    return 0;
}
