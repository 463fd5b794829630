/* A builder with a tracker of this machine's processes, as krecord has them. */
#pragma once

#include "record/live/live_code.h"

/* It must not move. */
struct tracking {
    struct naming_options naming;
    struct builder *builder;
    struct writer *writer;
    struct live_code *live_code;
    struct tracker *tracker;
};

static inline void tracking_init(struct tracking *tracking, int fd, enum embed embed,
                                 enum call_graph call_graph)
{
    tracking->naming = (struct naming_options){.embed = embed};
    tracking->builder = builder_create(fd, "the recording", &tracking->naming);
    tracking->writer = builder_writer(tracking->builder);
    tracking->live_code = live_code_create(tracking->builder);
    tracking->tracker = live_code_create_tracker(tracking->live_code, call_graph);
}

static inline void tracking_deinit(struct tracking *tracking)
{
    tracker_destroy(tracking->tracker);
    builder_destroy(tracking->builder);
    live_code_destroy(tracking->live_code);
}
