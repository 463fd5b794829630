/*
 * Programs that an injected library could break: delicate CASE. In each, threads wait for
 * `the_lock`. Link with -z now, as the loader's own lazy binding needs kilobytes of stack.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define STACK_BYTES (128 * 1024)
#define THREAD_LIMIT 40

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static int arrived;

static void require(int condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(1);
}

static APART void take_turn(void)
{
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    pthread_mutex_lock(&the_lock);
    pthread_mutex_unlock(&the_lock);
    __asm__ volatile("");
}

/* Holds the lock until all of them want it. */
static void contend(void *(*run)(void *), int count)
{
    pthread_t threads[THREAD_LIMIT];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_mutex_lock(&the_lock);
    for (int i = 0; i < count; i++)
        require(pthread_create(&threads[i], &attributes, run, NULL) == 0, "pthread_create");
    while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < count)
        usleep(1000);
    usleep(100000);
    pthread_mutex_unlock(&the_lock);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *wait_plainly(void *unused)
{
    take_turn();
    return unused;
}

static void plain(void)
{
    contend(wait_plainly, 2);
}

static APART void wait_with_one_kib(const char *stack_bottom)
{
    volatile char *rest =
        alloca((size_t)((char *)__builtin_frame_address(0) - stack_bottom) - 1024);
    *rest = 0;
    take_turn();
    *rest = 0;
}

static char *own_stack_bottom(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    return bottom;
}

static void *wait_on_full_stack(void *unused)
{
    wait_with_one_kib(own_stack_bottom());
    return unused;
}

static void full_stack(void)
{
    contend(wait_on_full_stack, 2);
}

static char *signal_stack;

static void on_signal(int number)
{
    (void)number;
    wait_with_one_kib(signal_stack);
}

static void *wait_in_handler(void *unused)
{
    char *pages = mmap(NULL, 2 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal_stack = pages + STACK_BYTES;
    require(mprotect(signal_stack, STACK_BYTES, PROT_READ | PROT_WRITE) == 0, "mprotect");
    require(sigaltstack(&(stack_t){signal_stack, 0, STACK_BYTES}, NULL) == 0, "sigaltstack");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return unused;
}

static void full_signal_stack(void)
{
    contend(wait_in_handler, 1);
}

static void locked_memory(void)
{
    pthread_mutex_lock(&the_lock);
    pthread_mutex_unlock(&the_lock);
    require(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall");
    plain();
}

static void limit_growth(size_t bytes)
{
    char text[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(text, sizeof(text), file), "statm");
    const rlim_t limit = strtoul(text, NULL, 10) * (size_t)getpagesize() + bytes;
    require(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0, "setrlimit");
}

static void little_address_space(void)
{
    limit_growth(THREAD_LIMIT << 20);
    contend(wait_plainly, THREAD_LIMIT);
}

static void no_address_space(void)
{
    limit_growth(0);
    take_turn();
}

/* As a server does before it starts its threads. */
static void give_up_everything(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    clearenv();
    if (getuid() == 0)
        require(chroot(".") == 0 && setuid(65534) == 0, "chroot");
    plain();
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"plain", plain},
    {"stack", full_stack},
    {"signal-stack", full_signal_stack},
    {"mlock", locked_memory},
    {"little-room", little_address_space},
    {"no-room", no_address_space},
    {"server", give_up_everything},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
