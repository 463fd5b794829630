/* Which samples a pass takes, as tables that a query has worked out. A zeroed filter takes all. */
#pragma once

#include "common/base/id_map.h"
#include "common/profile/profile.h"

enum selection {
    SELECTION_OUT,    /* removed by --pid, --tid, --comm, --cpu, --module or --time */
    SELECTION_HIDDEN, /* in the base of the shares, but removed by --focus or --ignore */
    SELECTION_SHOWN,
};

/* A table that is NULL or empty leaves everything in. */
struct sample_filter {
    uint8_t *stacks; /* each an enum selection */
    bool *threads;
    struct id_map cpus;
    struct time_window *windows; /* by input, in the times of its own records */
    bool *outdated;              /* by input: a later one has the levels of the same source */
    uint32_t counted_event;      /* it weighs its periods, even if they could be made CPU time */
};

static inline enum selection stack_selection(const struct sample_filter *filter, uint32_t stack)
{
    return filter->stacks ? filter->stacks[stack] : SELECTION_SHOWN;
}

static inline bool thread_is_selected(const struct sample_filter *filter, uint32_t thread)
{
    return !filter->threads || filter->threads[thread];
}

static inline bool cpu_is_selected(const struct sample_filter *filter, uint32_t cpu)
{
    return !filter->cpus.count || id_map_get(&filter->cpus, cpu);
}

static inline bool is_outdated(const struct sample_filter *filter, const struct profile *profile,
                               const struct input *input, uint32_t event)
{
    return filter->outdated && filter->outdated[input->index] &&
           (profile->events.items[event].flags & EVENT_IS_LEVEL);
}

static inline struct time_window input_window(const struct sample_filter *filter,
                                              const struct input *input)
{
    return filter->windows ? filter->windows[input->index] : (struct time_window){0, UINT64_MAX};
}
