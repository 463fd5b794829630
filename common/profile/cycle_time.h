/* Cycles are no time. Their samples share out the CPU time that was measured beside them. */
#pragma once

#include "common/profile/state.h"

/* The CPU time during which the event counted; or NOT_MEASURED. */
uint64_t sampled_time_ns(const struct input *input, const struct input_event *event);
/* Once its samples have been counted. True if the event's weights are now nanoseconds. */
bool scale_to_time(struct profile *profile, const struct input *input, struct input_event *event);
