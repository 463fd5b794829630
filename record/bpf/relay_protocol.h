/* What the relay's programs and the recorder agree on. */
#pragma once

#include <linux/perf_event.h>
#include <linux/types.h>

#define RELAYED_PATH_BYTES 4096
#define RELAYED_NAME_BYTES 16

/* The kernel's own records, as perf_event.h lays them out, without their trailers. */
union relayed_record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        __u32 pid, parent_pid, tid, parent_tid;
    } task;
    struct {
        struct perf_event_header header;
        __u32 pid, tid;
        char text[RELAYED_NAME_BYTES];
    } name;
    struct {
        struct perf_event_header header;
        __u32 pid, tid;
        __u64 start, size, file_offset;
        __u32 device_major, device_minor;
        __u64 inode, generation;
        __u32 protection, flags;
        char path[RELAYED_PATH_BYTES];
    } mapping;
};

enum relay_count {
    RELAY_CPU_NS,
    RELAY_MINOR_FAULTS,
    RELAY_MAJOR_FAULTS,
    RELAY_COUNT_COUNT,
};

/* The only global of the relay's programs. */
struct relay_state {
    __u64 sums[RELAY_COUNT_COUNT];
    __u64 bell_mark; /* config1 of the events whose records are to be relayed */
    __u64 page_bytes;
    __u32 is_counting;
    __u32 living_tid; /* of one member that the last round found; 0 if there was none */
};
