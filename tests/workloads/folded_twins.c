/* Two functions with the same code, for a linker to fold into one. Only weigh() runs. */
#include "tests/workloads/burn.h"

static volatile unsigned long sink;

void count(int times);
void weigh(int times);

NOINLINE void count(int times)
{
    for (int i = 0; i < times; i++)
        sink += i;
}

NOINLINE void weigh(int times)
{
    for (int i = 0; i < times; i++)
        sink += i;
}

int main(int argument_count, __attribute__((unused)) char **arguments)
{
    if (argument_count > 5)
        count(1);
    while (thread_cpu_ns() < 40000000)
        weigh(400000);
    return 0;
}
