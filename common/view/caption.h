/* The sentences that say what a report is of. All are in the arena. */
#pragma once

#include "common/query/costs.h"

/* The command as it could be typed again, or what was attached to. */
const char *input_caption(struct arena *arena, const struct input *input);
/* When it began, like "2026-12-25T12:00:01Z"; NULL if that is not known. */
const char *start_caption(struct arena *arena, const struct input *input);
/* input_caption() of the only input, or of a series with one target; else like "3 recordings". */
const char *profile_caption(struct arena *arena, const struct profile *profile);
/* What the measure leaves out, if only user space or the kernel was sampled; else NULL. */
const char *unsampled_caption(struct arena *arena, const struct profile *profile,
                              const struct measure *measure);
/* The HTML report's script says the same of a part. Like "7.95 s of CPU time in 7,939 samples of
 * cpu-clock", and how much of it the filters show. */
const char *costs_caption(struct arena *arena, const struct query *query,
                          const struct stack_costs *costs);
