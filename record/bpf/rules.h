/* What the roster's programs and the recorder agree on. Pids are of the recorder's namespace. */
#pragma once

#include <linux/types.h>

enum roster_scope {
    ROSTER_FAMILIES, /* the processes that were admitted, and those that they start */
    ROSTER_CGROUP,
    ROSTER_EVERYONE,
};

/* The values of the map `invited`, by pid. */
enum invitation {
    INVITED_NOW = 1,
    INVITED_FROM_EXEC,
};

struct roster_rules {
    __u64 cgroup_id;
    __u64 pid_namespace; /* this and the next are learned in the first census */
    __u32 pid_level;
    __u32 scope;
    __u32 own_pid;
    __u32 is_relayed; /* the families are followed by a relay, and not by events on them */
};

#define COUNTER_LIMIT 8
#define COUNTED_CPU_LIMIT 2048

struct cpu_counts {
    __u64 sums[COUNTER_LIMIT], latest[COUNTER_LIMIT];
    __u32 runs_target, busy;
} __attribute__((aligned(64)));

/* The only global of the roster's programs. */
struct roster_counts {
    __u32 slot_count;
    struct cpu_counts of_cpu[COUNTED_CPU_LIMIT];
};
