/* Decodes the kernel's ring records. Pure functions: any bytes are safe to give them. */
#pragma once

#include "record/perf/events.h"

/* Every event has these, so that a record's event, thread, time and CPU lie at fixed places. */
#define SAMPLE_TYPE_COMMON \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
/* What parse_sample() can read or step over. */
#define SAMPLE_TYPE_KNOWN                                                                 \
    (SAMPLE_TYPE_COMMON | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | \
     PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* The time lies this far after the start of a sample, and before the end of any other record. */
#define SAMPLE_TIME_OFFSET 32
#define TRAILER_TIME_OFFSET 24

struct ring_record {
    uint32_t type;
    uint16_t misc;
    uint64_t event_id; /* of the event that was opened, also where a task has inherited it */
    uint32_t pid, tid; /* what was running */
    uint64_t clock_ns;
    uint32_t cpu;
    uint64_t ip;       /* of a sample */
    struct bytes body; /* the fields that depend on the type */
};

struct name_change {
    uint32_t pid, tid;
    const char *name;
    bool exec;
};

struct task_change { /* a fork or an exit */
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* Each is false if the bytes are malformed. The results point into them. */
bool parse_record(struct bytes bytes, struct ring_record *record);
/* Leaves time_ns to the caller. */
bool parse_sample(const struct ring_record *record, const struct perf_event_attr *attr,
                  struct perf_sample *sample);
bool parse_mapping(const struct ring_record *record, struct mapping_event *mapping);
bool parse_name_change(const struct ring_record *record, struct name_change *change);
bool parse_task_change(const struct ring_record *record, struct task_change *change);
bool parse_lost(const struct ring_record *record, uint64_t *count);

struct counter_times {
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* What read() gives for a group of exactly value_count events. */
bool parse_reading(struct bytes bytes, uint64_t read_format, struct counter_times *times,
                   uint64_t *values, size_t value_count);
