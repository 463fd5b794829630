/*
 * The CPU time that the targets use while the recording is not paused. The total comes from a
 * kernel clock event; that cannot tell user mode from kernel mode, so the scheduler's accounts
 * supply the proportion.
 */
#pragma once

#include "record/session/session.h"
#include "record/target/launch.h"
#include "record/target/target.h"

struct cpu_split {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t unused_ns; /* of whole CPUs: idle, or taken by the hypervisor */
};

/* A zeroed one is unopened. */
struct cpu_time {
    const struct target *target;
    const struct launch *launch;
    struct event_set *clock; /* NULL where the accounts serve alone; a clock would count idling */
    VECTOR(struct cpu_split) latest; /* of each account */
    uint64_t latest_clock_ns;
    struct cpu_split recorded;
    uint64_t recorded_wall_ns;
    bool stopped;
};

MUST_CHECK struct error *cpu_time_open(struct cpu_time *time, struct session *session,
                                       const struct target *target, const struct launch *launch);
void cpu_time_deinit(struct cpu_time *time);

/* Reads the accounts. `recorded` says whether the time since the last reading counts. */
void cpu_time_advance(struct cpu_time *time, bool recorded);
/* The target's pids or cgroup have changed. What their accounts hold by now does not count. */
void cpu_time_retarget(struct cpu_time *time);
/* The last advance. What runs while krecord finishes the file is no part of the recording. */
void cpu_time_stop(struct cpu_time *time, bool recorded);
/* Sets cpu_time_ns and user_time_ns. */
void cpu_time_report(const struct cpu_time *time, struct status_record *status);

/* The times of those CPUs (NULL for all) in the text of /proc/stat. */
struct cpu_split parse_system_split(const char *text, const u32_vector *cpus, uint64_t tick_ns);
