/* What else the machine did during a run, and what that cost the run. */
#pragma once

#include "common/query/query.h"

/* Of the machine's CPUs; NAN if unknown. */
double other_work_pct(const struct query *run);
/* An estimate of how long the run was kept from the CPUs; 0 if unknown. */
double other_work_delay_ns(const struct query *run);
