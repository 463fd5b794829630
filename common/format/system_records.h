/* The records on the machine around the targets: its layout once, its load a few times a second. */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

enum {
    RECORD_SYSTEM_LAYOUT = RECORD_FAMILY_SYSTEM,
    RECORD_SYSTEM_SAMPLE
};

/* Any but the id may be NOT_MEASURED. */
struct cpu_place {
    uint32_t cpu;
    uint64_t core;
    uint64_t package;
    uint64_t node;
};

struct numa_node {
    uint32_t node;
    uint64_t memory_bytes;
};

/* Any of the numbers may be NOT_MEASURED. */
struct system_layout_record {
    LIST(struct cpu_place) cpus; /* those online */
    LIST(struct numa_node) nodes;
    uint64_t memory_bytes;
    uint64_t swap_bytes;
    uint64_t allowed_cpus;      /* by the affinity of the targets, together */
    uint64_t quota_millicpus;   /* the tightest limit of the first target's cgroups */
    LIST(string_item) features; /* the CPU's, of those that advice asks about */
};

/* Positions in a sample's values: for ever, so new ones go at the end. */
enum system_value {
    /* As they stood at the end of the interval. */
    SYSTEM_RUNNABLE_TASKS,
    SYSTEM_BLOCKED_TASKS,
    SYSTEM_AVAILABLE_KIB,
    SYSTEM_SWAP_USED_KIB,
    SYSTEM_TARGET_RSS_KIB,
    SYSTEM_TARGET_THREADS,
    /* What happened in the interval. */
    SYSTEM_FIRST_COUNTER,
    SYSTEM_CONTEXT_SWITCHES = SYSTEM_FIRST_COUNTER,
    SYSTEM_SWAPPED_IN_PAGES,
    SYSTEM_SWAPPED_OUT_PAGES,
    SYSTEM_CPU_PRESSURE_US,
    SYSTEM_MEMORY_PRESSURE_US,
    SYSTEM_IO_PRESSURE_US,
    SYSTEM_DISK_READ_BYTES,
    SYSTEM_DISK_WRITTEN_BYTES,
    SYSTEM_RECEIVED_BYTES,
    SYSTEM_SENT_BYTES,
    SYSTEM_DROPPED_PACKETS,
    SYSTEM_THROTTLED_US,
    SYSTEM_QUOTA_PERIODS,
    SYSTEM_THROTTLED_PERIODS,
    SYSTEM_TARGET_MINOR_FAULTS,
    SYSTEM_TARGET_MAJOR_FAULTS,
    SYSTEM_TARGET_SWITCHES,
    SYSTEM_TARGET_RUNQUEUE_US,
    SYSTEM_TARGET_READ_BYTES,
    SYSTEM_TARGET_WRITTEN_BYTES,
    SYSTEM_TARGET_TRANSFERS, /* calls of the read and write families, on any kind of file */
    SYSTEM_TARGET_TRANSFERRED_BYTES,
    SYSTEM_VALUE_COUNT,
};

enum cpu_state {
    CPU_USER,
    CPU_SYSTEM,
    CPU_INTERRUPT,
    CPU_STEAL,
    CPU_IO_WAIT,
    CPU_IDLE,
    CPU_STATE_COUNT
};

struct cpu_ticks {
    uint32_t cpu;
    uint64_t ticks[CPU_STATE_COUNT];
};

struct system_sample_record {
    uint64_t time_us; /* the end of the interval */
    uint64_t interval_us;
    LIST(uint64_t) values; /* each may be NOT_MEASURED */
    LIST(struct cpu_ticks) cpus;
    uint64_t data_kib; /* the target's private, writable mappings, at the end; or 0 */
};

extern const struct schema system_layout_schema, system_sample_schema;
