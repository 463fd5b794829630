/* The list of collectors, and the calls that go to each in turn. */
#pragma once

#include "record/session/collector.h"

struct collector_slot {
    const struct collector *collector;
    void *options;
    void *state; /* NULL unless it was asked for */
};
typedef VECTOR(struct collector_slot) collector_list;

/* Lists them, with their default options. */
void collectors_init(collector_list *list, const struct collector *const *collectors, size_t count);
void collectors_deinit(collector_list *list);
struct option_group collector_option_group(const struct collector_slot *slot);

MUST_CHECK struct error *collectors_create(collector_list *list, struct session *session);
MUST_CHECK struct error *collectors_prepare_launch(collector_list *list, struct launch_plan *plan);
MUST_CHECK struct error *collectors_start(collector_list *list);
void collectors_tick(collector_list *list, uint64_t time_ns);
void collectors_wind_down(collector_list *list, bool events_go_on);
void collectors_pause(collector_list *list, bool paused, uint64_t time_ns);
void collectors_end_segment(collector_list *list, uint64_t time_ns);
void collectors_begin_segment(collector_list *list, uint64_t time_ns);
void collectors_retarget(collector_list *list);
void collectors_finish(collector_list *list, uint64_t time_ns);
void collectors_destroy(collector_list *list);
