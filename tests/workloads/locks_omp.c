/* Two OpenMP threads that meet at a critical section. Build it with -fopenmp. */
#include "tests/workloads/burn.h"

#include <unistd.h>

NOINLINE static void update(void)
{
#pragma omp critical /* update waits */
    usleep(20000);
}

int main(void)
{
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 8; i++) {
        update();
        usleep(2000);
    }
    return 0;
}
