/* The options of `kreport top`, most of which are krecord's. */
#pragma once

#include "common/view/view.h"

/* As they were typed: krecord judges them. */
struct top_options {
    uint64_t window_ns;
    string_vector pids, names;
    const char *cgroup, *cpus, *frequency, *duration, *call_graph, *embed, *locks, *heap;
    bool children, all_cpus, io;
};

extern const struct option_spec top_option_specs[];
extern const struct top_options top_defaults;

/* An error unless there is either a target or one input. */
MUST_CHECK struct error *top_options_check(const struct view_request *request);
/* Those for krecord, in the arena. */
void top_append_arguments(const struct view_request *request, string_vector *arguments,
                          struct arena *arena);
