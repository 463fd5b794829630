/* [TOUCH_STACK=1] frames KINDS MILLISECONDS [DEPTH]: works under frames that are hard to unwind. */
#include "tests/workloads/burn.h"

#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define OWN_STACK_BYTES (256 * 1024)

static int duration_ms, depth_wanted;

NOINLINE static void hot(void)
{
    BURN_MS(duration_ms);
}

#define REPEAT(statement)                                                    \
    for (const uint64_t end_ns = thread_cpu_ns() + duration_ms * 1000000ULL; \
         thread_cpu_ns() < end_ns;)                                          \
        for (int round = 0; round < 50000; round++)                          \
    statement

NOINLINE static void in_vdso(void)
{
    struct timespec now;
    REPEAT(clock_gettime(CLOCK_MONOTONIC, &now));
}

NOINLINE static void in_plt(void)
{
    volatile long sink;
    REPEAT(sink = (long)pthread_getspecific(PTHREAD_KEYS_MAX));
    (void)sink;
}

NOINLINE static void handler(__attribute__((unused)) int number)
{
    hot();
}

NOINLINE static void in_handler(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

NOINLINE static void *raise_on_own_stack(void *memory)
{
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = OWN_STACK_BYTES}, NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return NULL;
}

/* The handler's stack is first below the interrupted one, and then above it. */
NOINLINE static void in_altstack(void)
{
    static char low[OWN_STACK_BYTES];
    char high[OWN_STACK_BYTES];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise_on_own_stack(low);
    raise_on_own_stack(high);
}

/* Over-aligned and of variable size, which compilers describe with DWARF expressions. */
NOINLINE static void in_realigned(void)
{
    _Alignas(256) char aligned[256];
    __asm__ volatile("" : : "r"(aligned), "r"(alloca(duration_ms)) : "memory");
    hot();
}

void bare_loop(long count);
__asm__(".text\n.globl bare_loop\n.type bare_loop, %function\nbare_loop:\n"
#ifdef __x86_64__
        "dec %rdi\njnz bare_loop\nret\n"
#else
        "subs x0, x0, 1\nb.ne bare_loop\nret\n"
#endif
        ".size bare_loop, . - bare_loop\n");

NOINLINE static void in_assembly(void)
{
    REPEAT(bare_loop(100));
}

NOINLINE static void pong(int depth);

NOINLINE static void ping(int depth)
{
    volatile char locals[40];
    locals[0] = 0;
    if (depth < depth_wanted)
        pong(depth + 1 + locals[0]);
    else
        hot();
}

NOINLINE static void pong(int depth)
{
    ping(depth + 1);
}

/* Works at every level, so that each deep stack has a shallower one to be stitched to. */
NOINLINE static void descend(int depth)
{
    volatile char locals[2048];
    locals[0] = 0;
    BURN_MS((double)duration_ms / depth_wanted);
    if (depth < depth_wanted)
        descend(depth + 1 + locals[0]);
}

NOINLINE static void in_recursion(void)
{
    ping(0);
}

NOINLINE static void in_descent(void)
{
    descend(1);
}

NOINLINE static void *worker(void *argument)
{
    hot();
    return argument;
}

NOINLINE static void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
}

/* The kernel copies nothing of a stack whose top is in a page that was never touched. */
NOINLINE static void touch_stack(void)
{
    char pages[4 * OWN_STACK_BYTES] = {0};
    __asm__ volatile("" : : "r"(pages) : "memory");
}

NOINLINE int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"vdso", in_vdso},           {"plt", in_plt},           {"handler", in_handler},
        {"realigned", in_realigned}, {"assembly", in_assembly}, {"recursion", in_recursion},
        {"descent", in_descent},     {"thread", in_thread},     {"altstack", in_altstack},
    };
    if (count < 3)
        return 2;
    duration_ms = atoi(arguments[2]);
    depth_wanted = count > 3 ? atoi(arguments[3]) : 1;
    if (getenv("TOUCH_STACK"))
        touch_stack();
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
        if (strstr(arguments[1], kinds[i].name))
            kinds[i].run();
    return 0;
}
