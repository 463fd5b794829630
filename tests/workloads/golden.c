/* golden: a little of everything that a stack can hold, for the recordings in tests/golden. */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t mix(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + (state >> 29);
}

static NOINLINE void churn(long rounds)
{
    uint64_t state = sink;
    for (long i = 0; i < rounds; i++)
        state = mix(state + (uint64_t)i);
    sink = state;
}

static NOINLINE void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    churn(3000000);
    sink++;
}

static NOINLINE void *call_kernel(void *unused)
{
    prctl(PR_SET_NAME, "caller");
    for (int i = 0; i < 50000; i++)
        sink += (uint64_t)getppid();
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_kernel, NULL) != 0)
        return 1;
    descend(9);
    usleep(300000); /* until the machine's load has been read */
    churn(20000000);
    return pthread_join(thread, NULL);
}
