/*
 * How much CPU time a sample stands for. That is not one over the frequency: the kernel steers the
 * period by the wall clock, and begins anew with 1 in each thread.
 */
#pragma once

#include "record/session/sampling.h"

/* Of the first event. A zeroed one is ready. */
struct sample_time {
    bool is_calibrated;
    double ns_per_count; /* 0 while it is not known */
};

/* Takes the rate from the targets' own totals, once there are enough of them. */
void sample_time_update(struct sample_time *time, const struct sampling *sampling,
                        const struct status_record *status);
uint64_t sample_time_ns(struct sample_time *time, const struct sampling *sampling, uint64_t period);
