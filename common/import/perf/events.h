/* The events that perf opened, and which of them a record belongs to. */
#pragma once

#include "common/base/error.h"
#include "common/base/id_map.h"
#include "common/perf_event/parse.h"

struct file_event {
    struct perf_event_attr attr;
    const char *name; /* NULL until known */
    size_t id_count;  /* it has one for each CPU and thread that it was opened on */
    bool has_samples;
    size_t deepest_branch_stack;
    uint32_t recorded_as; /* the id in the recording; or 0 */
};

/* A zeroed one is empty. */
struct file_events {
    VECTOR(struct file_event) all;
    struct id_map by_id; /* to an index plus 1 */
};

void file_events_deinit(struct file_events *events);

/* The attr may be of an older or a newer size than ours. `ids` holds 64-bit numbers. */
MUST_CHECK struct error *file_events_add(struct file_events *events, struct bytes attr,
                                         struct bytes ids);
/* Or NULL. */
struct file_event *file_events_find(const struct file_events *events, uint64_t id);
/* Decodes a kernel record as its event lays it out. NULL if it is malformed, or of no event. */
struct file_event *file_events_decode(const struct file_events *events, struct bytes bytes,
                                      struct ring_record *record);

/* Whether its samples carry the counters of its group, each of which then counts as sampled. */
bool file_event_reads_counters(const struct file_event *event);
/* Whether it exists only for the records that come with it. */
bool file_event_is_dummy(const struct file_event *event);
/* Whether its branch stack is the CPU's own list of the open calls. */
bool file_event_has_call_branches(const struct file_event *event);
/* Whether its samples carry what the unwinder needs. */
bool file_event_copies_stacks(const struct file_event *event);
bool file_event_has_stacks(const struct file_event *event);
