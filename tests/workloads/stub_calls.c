/* Calls trivial library functions through the PLT, for the given CPU milliseconds. */
#include "tests/workloads/burn.h"

#include <stdlib.h>

int main(int count, char **arguments)
{
    const uint64_t end_ns =
        thread_cpu_ns() + (count > 1 ? strtoull(arguments[1], NULL, 10) : 0) * 1000000;
    long sum = 0;
    while (thread_cpu_ns() < end_ns)
        for (int i = 0; i < 100000; i++)
            sum += labs(i) + abs(i);
    return sum < 0;
}
