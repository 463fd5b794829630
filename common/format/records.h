/*
 * The records that say what was recorded and how it went. Ids start at 1, and 0 means none. Times
 * count from the start of the recording.
 */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

enum scope {
    SCOPE_ALL,
    SCOPE_USER,
    SCOPE_KERNEL
};
enum call_graph {
    CALL_GRAPH_DWARF,
    CALL_GRAPH_FP,
    CALL_GRAPH_NONE
};
enum embed {
    EMBED_NAMES,
    EMBED_LINES,
    EMBED_CODE,
    EMBED_ALL
};
enum target_kind {
    TARGET_LAUNCHED,
    TARGET_ATTACHED,
    TARGET_CGROUP,
    TARGET_SYSTEM
};

/* What another tool's file does not say of its samples. They then hold 0 there. */
enum sample_lack {
    LACKS_TIMES = 1,
    LACKS_THREADS = 2, /* one THREAD stands for all; or one for each label, with pid and tid 0 */
    LACKS_CPUS = 4,
};

struct header_record {
    const char *recorder; /* program and version */
    const char *arch;     /* "x86_64" or "aarch64" */
    const char *host;
    const char *kernel;
    const char *cpu_model;
    uint32_t cpu_count;
    uint64_t start_unix_ns; /* 0 if unknown */
    enum target_kind target_kind;
    const char *target;        /* in words, where nothing was launched: "pid 812 (mariadbd)" */
    LIST(string_item) command; /* as launched */
    enum scope scope;
    enum call_graph call_graph;
    enum embed embed;
    uint32_t stack_copy_bytes;
    const char *converted_from; /* the format's name, like "perf.data" or "pprof"; or empty */
    uint32_t lacks;             /* enum sample_lack */
};

enum event_role {
    EVENT_OTHER,
    EVENT_CLOCK, /* its periods are nanoseconds */
    EVENT_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_BRANCH_MISSES,
    EVENT_PAGE_FAULTS,
};

enum event_flag {
    EVENT_IS_LEVEL = 1,     /* how much there was at one moment, as of memory in use */
    EVENT_IS_UNCOUNTED = 2, /* the source has sums, and does not say how many samples made them */
};

#define UNIT_NAME_NANOSECONDS "nanoseconds"
#define UNIT_NAME_BYTES "bytes"
#define UNIT_NAME_COUNT "count"

/* Event 1 is the one that reports show unless asked for another. */
struct event_record {
    uint32_t id;
    const char *name;
    enum event_role role;
    uint64_t frequency_hz; /* or 0, with a fixed period */
    uint64_t period;
    bool leaf_only;   /* its stacks are just the sampled address */
    const char *unit; /* of its periods: a UNIT_NAME or any other word; empty if the role says it */
    uint32_t flags;   /* enum event_flag */
};

struct event_total {
    uint32_t event;
    uint64_t count; /* raw */
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* Running totals, written every second and at the end. The last one counts. */
struct status_record {
    uint64_t time_ns;
    uint64_t cpu_time_ns;  /* of the targets; may be NOT_MEASURED */
    uint64_t user_time_ns; /* the part of it in user mode; may be NOT_MEASURED */
    uint64_t lost_samples; /* by the kernel, from the rings of the CPU samples */
    uint64_t shed_samples; /* stored with a cut stack, to keep up */
    uint64_t throttled_ns; /* summed over CPUs */
    uint64_t paused_ns;
    uint64_t recorder_cpu_ns; /* may be NOT_MEASURED */
    LIST(struct event_total) totals;
    uint64_t cost_ns; /* the CPU time that recording took from the targets, as estimated; or 0 */
    uint64_t call_cost_ns; /* the part of it in their system calls and switches */
};

/* Something that the recorder could not do. Readers repeat it as a warning. */
struct note_record {
    const char *code; /* stable, like "kernel-symbols-hidden" */
    const char *message;
};

enum end_reason {
    END_TARGET_EXITED,
    END_DURATION,
    END_SIGNAL,
    END_SIZE_LIMIT,
    END_ERROR,
    END_ROTATED, /* with these two, the recording went on in another segment */
    END_TRIGGERED,
};

/* What a launched command used, with the children that it waited for. */
struct command_usage {
    uint64_t wall_ns; /* 0 unless the segment holds its whole life; the rest is then 0 too */
    uint64_t minor_faults, major_faults;
    uint64_t switches;            /* voluntary or not */
    uint64_t peak_resident_bytes; /* of its largest process; 0 if unknown */
};

/* The last record. Without it a recording is incomplete. */
struct end_record {
    enum end_reason reason;
    uint64_t exit_status; /* of a launched command that ended; else NOT_MEASURED */
    uint32_t run;         /* of --repeat, from 1; else 0 */
    struct command_usage usage;
};

/* A second record with the same id renames the thread. An exec or a reused tid takes a new id. */
struct thread_record {
    uint32_t id;
    uint32_t pid;
    uint32_t tid;
    const char *name;
    const char *process;
};

enum module_kind {
    MODULE_UNKNOWN, /* addresses that no mapping held */
    MODULE_ELF,
    MODULE_KERNEL, /* the image, a kernel module or a BPF program */
    MODULE_VDSO,
    MODULE_JIT,      /* executable memory with no file behind it */
    MODULE_SYMBOLIC, /* its frames have names but no addresses */
};

struct module_record {
    uint32_t id;
    enum module_kind kind;
    const char *path; /* as the target saw it; or like "[kernel]", "[vdso]", "[jit]" */
    struct bytes build_id;
    bool has_offsets; /* its file was missing, so frames, functions and code lie at file offsets */
};

extern const struct schema header_schema, event_schema, status_schema, note_schema, end_schema,
    thread_schema, module_schema;
