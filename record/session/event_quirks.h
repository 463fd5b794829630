/* What the drivers of PMUs need to be asked, for a sampled event to tell the truth. */
#pragma once

#include "common/pmu/event_spec.h"

/* Settles whether a hardware event sees virtual machines, and which registers a precise one gives.
 */
void event_apply_quirks(const struct machine *machine, const struct event_spec *spec,
                        struct perf_event_attr *attr);
/*
 * The CPU time includes that of guests. If the event cannot see them, and there may be some, this
 * turns it into one that sees nothing else.
 */
bool event_make_guest_twin(const struct machine *machine, const struct event_spec *spec,
                           struct perf_event_attr *attr);
