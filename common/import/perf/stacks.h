/* From a sample's call chain, stack copy or stack of open calls to the recording's stack. */
#pragma once

#include "common/import/perf/events.h"
#include "common/stacks/tracker.h"

struct perf_stacks {
    struct tracker *tracker;
    const struct arch *arch; /* NULL if we cannot unwind it */
    u64_vector words;
};

/* `arch` is the file's, by name. */
void perf_stacks_init(struct perf_stacks *stacks, struct builder *builder,
                      struct code_finder finder, const char *arch);
void perf_stacks_deinit(struct perf_stacks *stacks);

struct stack_result perf_stacks_take(struct perf_stacks *stacks, const struct file_event *event,
                                     const struct perf_sample *sample);
/* Whether it copies stacks that we cannot unwind, for their processor or for lack of registers. */
bool perf_stacks_are_wasted(const struct perf_stacks *stacks, const struct file_event *event);
