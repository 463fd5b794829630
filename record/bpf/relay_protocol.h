/* What the relay's programs and the recorder agree on. */
#pragma once

#include "record/bpf/walked_path.h"

#include <linux/perf_event.h>
#include <linux/types.h>

#define RELAYED_PATH_BYTES 4096
#define RELAYED_NAME_BYTES 16

/* The running process has new code, and the relay could not see where. It has no body. */
#define RELAYED_UNSEEN_MAPPING 0x4000

/*
 * The kernel's own records, as perf_event.h lays them out, without their trailers. Only a mapping's
 * path differs.
 */
struct relayed_task {
    struct perf_event_header header;
    __u32 pid, parent_pid, tid, parent_tid;
};

struct relayed_name {
    struct perf_event_header header;
    __u32 pid, tid;
    char text[RELAYED_NAME_BYTES];
};

struct relayed_mapping {
    struct perf_event_header header;
    __u32 pid, tid;
    __u64 start, size, file_offset;
    __u32 device_major, device_minor;
    __u64 inode, generation;
    __u32 protection, flags;
    struct walked_path path; /* of a file; else empty, and `names` has what the kernel calls it */
    char names[RELAYED_PATH_BYTES + PATH_COMPONENT_BYTES];
};

enum relay_count {
    RELAY_CPU_NS,
    RELAY_MINOR_FAULTS,
    RELAY_MAJOR_FAULTS,
    RELAY_ACCOUNT_COUNT,                       /* those above come from the tasks' accounts */
    RELAY_WATCHED_CALLS = RELAY_ACCOUNT_COUNT, /* an estimate */
    RELAY_COUNT_COUNT,
};

struct relay_state {
    __u64 sums[RELAY_COUNT_COUNT];
    __u64 undelivered_count; /* of records on a CPU without an output */
    __u64 page_bytes;
    __u32 is_counting, is_telling;
    __u32 code_changes; /* execs, and calls that ask for executable memory */
    __u32 watches_calls;
    __u32 living_tid; /* of one member that the last round found; 0 if there was none */
};
