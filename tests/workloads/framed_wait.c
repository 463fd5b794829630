/* Waits for ever under frames that are found by their frame pointers, one of which holds stale
 * ones. */
#include "tests/workloads/burn.h"

#include <alloca.h>
#include <sys/epoll.h>

static volatile int sink;

NOINLINE static void wait_for_events(void)
{
    volatile char unused[2000];
    struct epoll_event event;
    unused[0] = 0;
    sink = epoll_wait(epoll_create1(0), &event, 1, -1) + unused[0];
}

NOINLINE static void leave_stale_frames(int depth)
{
    if (depth)
        leave_stale_frames(depth - 1);
    sink++;
}

NOINLINE static void serve(void (*volatile wait)(void))
{
    __asm__ volatile("" : : "r"(alloca(sink + 64)) : "memory");
    leave_stale_frames(50);
    wait();
    sink++;
}

int main(void)
{
    serve(wait_for_events);
    return 1;
}
