#include "record/perf/overload.h"

#define PATIENCE_PASSES 3 /* loading a module's unwind tables may strain one or two */

void overload_observe(struct overload *overload, bool backlog, uint64_t clock_ns, uint64_t cpu_ns)
{
    const bool busy = cpu_ns - overload->cpu_ns > (clock_ns - overload->clock_ns) / 2;
    if (!backlog)
        overload->strained_passes = 0;
    else if (!overload->strained_passes || !busy)
        overload->strained_passes = 1;
    else if (overload->strained_passes < PATIENCE_PASSES)
        overload->strained_passes++;
    overload->clock_ns = clock_ns;
    overload->cpu_ns = cpu_ns;
}

bool overload_should_shed(const struct overload *overload)
{
    return overload->strained_passes == PATIENCE_PASSES;
}
