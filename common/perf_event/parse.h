/*
 * Decodes the kernel's records, in a ring or in perf's file. Pure functions: any bytes are safe to
 * give them.
 */
#pragma once

#include "common/stacks/code_finder.h"
#include "common/stacks/rewriter.h"

#include <linux/perf_event.h>

/* krecord's events have these, so a record's event, thread, time and CPU lie at fixed places. */
#define SAMPLE_TYPE_COMMON \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
/* What parse_sample() can read or step over. */
#define SAMPLE_TYPE_KNOWN                                                                          \
    (SAMPLE_TYPE_COMMON | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |          \
     PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | \
     PERF_SAMPLE_REGS_INTR)

/* The time lies this far after the start of a sample, and before the end of any other record. */
#define SAMPLE_TIME_OFFSET 32
#define TRAILER_TIME_OFFSET 24

/* Throttling ends at the next timer tick, but a task that is off the CPU hears of it later. */
#define LONGEST_THROTTLE_NS (10 * NS_PER_MS)

/* What its event does not ask for is 0. */
struct ring_record {
    uint32_t type;
    uint16_t misc;
    uint64_t event_id; /* of the event that was opened, also where a task has inherited it */
    uint32_t pid, tid; /* what was running */
    uint64_t clock_ns;
    uint32_t cpu;
    uint64_t ip; /* of a sample */
    uint64_t data_address;
    struct bytes body; /* the fields that depend on the type */
};

/*
 * It points into the record. What was not asked for is zero, but
 * for the period, which is always given.
 */
struct perf_sample {
    uint64_t time_ns; /* in the recording */
    uint32_t cpu;
    uint16_t misc; /* of the record's header */
    bool shed;     /* the recorder cannot keep up, so it has left out stack.memory */
    uint64_t period;
    struct raw_stack stack; /* has pid, tid and ip too */
    struct bytes raw;       /* a tracepoint's fields */
    struct bytes read;      /* PERF_SAMPLE_READ, laid out as read_format says */
    struct bytes branches;  /* an array of struct perf_branch_entry */
    uint32_t latency_cycles;
    uint64_t data_source; /* a union perf_mem_data_src */
};

struct name_change {
    uint32_t pid, tid;
    const char *name;
    bool exec;
};

struct task_change { /* a fork or an exit */
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* A stretch of the AUX area that the hardware has filled. */
struct trace_chunk {
    uint64_t offset, size;
    bool was_cut;  /* the area was full, and the kernel has switched the event off */
    bool collided; /* operations were due while another was being followed */
};

/* Each is false if the bytes are malformed. The results point into them. */
bool parse_record_of(struct bytes bytes, const struct perf_event_attr *attr,
                     struct ring_record *record);
/* The same, for any event with SAMPLE_TYPE_COMMON and nothing else before the period. */
bool parse_record(struct bytes bytes, struct ring_record *record);
/* Leaves time_ns to the caller. */
bool parse_sample(const struct ring_record *record, const struct perf_event_attr *attr,
                  struct perf_sample *sample);
/* Of either generation. */
bool parse_mapping(const struct ring_record *record, struct mapping_event *mapping);
bool parse_name_change(const struct ring_record *record, struct name_change *change);
bool parse_task_change(const struct ring_record *record, struct task_change *change);
bool parse_trace_chunk(const struct ring_record *record, struct trace_chunk *chunk);
bool parse_lost(const struct ring_record *record, uint64_t *count); /* records or samples */

struct counter_times {
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* What read() gives for a group of exactly value_count events. */
bool parse_reading(struct bytes bytes, uint64_t read_format, struct counter_times *times,
                   uint64_t *values, size_t value_count);

typedef void counter_visitor(void *context, uint64_t event_id, uint64_t value);
/* Each counter of a sample's `read`. The id is 0 unless the format has ids. */
void parse_each_counter(struct bytes bytes, uint64_t read_format, counter_visitor *visit,
                        void *context);
