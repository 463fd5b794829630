#include "report/diff/other_work.h"

#include "common/profile/trust.h"
#include "common/query/filter.h"
#include "common/system/load.h"

#include <math.h>

/* Below this, the machine's ticks are too coarse to tell what else ran. */
#define LEAST_JUDGED_NS (300 * NS_PER_MS)

struct sharing {
    double others_ns, capacity_ns; /* of CPU time */
    double queued_ns, stolen_ns;
};

/* Threads' own accounts are read ten times a second, so short ones count by the machine's queue. */
static bool measure_sharing(const struct query *run, struct sharing *sharing)
{
    const uint64_t cpu_ns = profile_trust(run->profile, run->event).cpu_time_ns;
    if (filters_time(run) || cpu_ns == NOT_MEASURED)
        return false;
    AUTO_SYSTEM_LOAD struct system_load load;
    AUTO_ERROR struct error *error = system_load_init(&load, run, steps_at_most(run, 1));
    if (error)
        return false;
    const double own_ns = (double)cpu_ns, cpu_count = (double)load.cpus.count;
    const double capacity_ns = recorded_ns(run, false) * cpu_count;
    const double tasks_a_cpu = system_mean(load.whole, SYSTEM_RUNNABLE_TASKS) / cpu_count;
    *sharing = (struct sharing){
        .others_ns = system_mean(load.whole, METRIC_BUSY) / 100 * capacity_ns - own_ns,
        .capacity_ns = capacity_ns,
        .queued_ns = fmax(system_total(&load, SYSTEM_TARGET_RUNQUEUE_US) * NS_PER_US,
                          own_ns * (tasks_a_cpu - 1)),
        .stolen_ns = system_mean(load.whole, METRIC_STEAL) / 100 * capacity_ns,
    };
    return true;
}

double other_work_pct(const struct query *run)
{
    struct sharing sharing;
    return run->profile->duration_ns >= LEAST_JUDGED_NS && measure_sharing(run, &sharing)
               ? 100 * sharing.others_ns / sharing.capacity_ns
               : NAN;
}

/* Threads also queue behind their own kind, but others cannot take more than they ran. */
double other_work_delay_ns(const struct query *run)
{
    struct sharing sharing;
    if (!measure_sharing(run, &sharing))
        return 0;
    return fmin(fmax(sharing.queued_ns, 0), fmax(sharing.others_ns, 0)) +
           fmax(sharing.stolen_ns, 0);
}
