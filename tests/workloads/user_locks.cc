// user_locks SCENE: lock functions of a program's own, to be probed.
//   calls    prints how often it called slow_lock(), and for how many nanoseconds
//   unwind   throws through one, cancels a thread inside another, and prints "unharmed"
//   flood    calls quick_lock() for as long as there is no file called "enough"
//   forever  calls slow_lock() until it is killed
#include "tests/workloads/burn.h"

#include <chrono>
#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static volatile long taken;

extern "C" {
NOINLINE void slow_lock()
{
    usleep(5000);
    taken = taken + 1;
}
void slow_alias_lock() __attribute__((alias("slow_lock")));

NOINLINE void quick_lock()
{
    taken = taken + 1;
}

// It leaves by a jump into the C library, so it has no return of its own.
__attribute__((noinline)) int forwarding_lock()
{
    return pthread_mutex_trylock(&inner);
}
}

namespace store
{

NOINLINE void throwing_lock(int round)
{
    if (round % 2)
        throw std::runtime_error("refused");
    taken = taken + 1;
}

NOINLINE void waiting_lock()
{
    pthread_cond_wait(&never, &inner);
    taken = taken + 1;
}

} // namespace store

struct held {
    held()
    {
        pthread_mutex_lock(&inner);
    }
    ~held()
    {
        pthread_mutex_unlock(&inner);
    }
};

static void *wait_for_ever(void *)
{
    const held guard;
    for (;;)
        store::waiting_lock();
}

NOINLINE static void call_locks()
{
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 40; i++)
        slow_lock(); /* call_locks waits */
    const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start;
    for (int i = 0; i < 7; i++)
        forwarding_lock();
    printf("{\"calls\": 40, \"wait_ns\": %lld}\n", static_cast<long long>(spent.count()));
}

static bool unwind()
{
    int caught = 0, status = 1;
    for (int round = 0; round < 10; round++) {
        try {
            store::throwing_lock(round);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, wait_for_ever, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    if (fork() == 0)
        _exit(0);
    wait(&status);
    return caught == 5 && status == 0 && pthread_mutex_trylock(&inner) == 0;
}

int main(int argc, char **argv)
{
    const std::string scene = argc > 1 ? argv[1] : "";
    if (scene == "calls")
        call_locks();
    if (scene == "unwind")
        puts(unwind() ? "unharmed" : "harmed");
    while (scene == "flood" && access("enough", F_OK) != 0)
        for (int i = 0; i < 1000; i++)
            quick_lock();
    while (scene == "forever")
        slow_lock();
}
