/* Works and sleeps in turn, then prints what the kernel counted of its one thread, as JSON. */
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void)
{
    for (int round = 1; round <= 100; round++) {
        while (cpu_ns() < round * 2000000LL)
            for (volatile int i = 0; i < 20000; i++)
                continue;
        usleep(2000);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    char queued_ns[32] = "null";
    FILE *file = fopen("/proc/self/schedstat", "r");
    if (file && fscanf(file, "%*s %31s", queued_ns) != 1)
        return 1;
    printf("{\"running_ns\": %lld, \"runqueue_ns\": %s, \"sleeps\": %ld, \"preemptions\": %ld}\n",
           cpu_ns(), queued_ns, usage.ru_nvcsw, usage.ru_nivcsw);
    return 0;
}
