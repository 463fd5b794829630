#include "record/counters/system_counter.h"

struct system_counter system_counter_read(void)
{
    struct system_counter counter = {0};
#ifdef __aarch64__
    __asm__ volatile("mrs %1, cntfrq_el0; isb; mrs %0, cntvct_el0"
                     : "=r"(counter.ticks), "=r"(counter.frequency_hz));
#endif
    return counter;
}
