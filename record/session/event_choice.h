/* Finds out by trying what this machine and user can sample. */
#pragma once

#include "common/pmu/event_spec.h"

/* NULL if kernel code may be sampled; else the cause and the remedy. */
MUST_CHECK struct error *try_kernel_sampling(void);
/* Cycles and instructions as far as they work, else cpu-clock. */
MUST_CHECK struct error *choose_default_events(const struct machine *machine,
                                               event_spec_vector *specs);
