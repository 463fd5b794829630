/* Finds what the options ask to be recorded, and checks that this user may. */
#pragma once

#include "common/format/records.h"
#include "record/perf/refusal.h"

struct target_options {
    string_vector command;
    u32_vector pids;
    string_vector name_patterns;
    bool children;
    const char *cgroup;
    bool all_cpus;
    u32_vector cpus;
};

struct target {
    enum target_kind kind;
    char *description; /* NULL for a command */
    bool is_followed;  /* set before it is resolved: then a name need not match yet */
    u32_vector pids;   /* to attach to */
    u32_vector online_cpus;
    const u32_vector *chosen_cpus; /* NULL for all */
    struct event_site cpu_site;    /* for a cgroup or the system */
    uint32_t denied_count;         /* processes that matched or descend, but may not be recorded */
    uint32_t omitted_children;     /* descendants, where they were not asked for */
    u32_vector seen_pids;          /* every process that there was when they were looked for */
};

/* The target must be zeroed but for is_followed, and the options must outlive it. */
MUST_CHECK struct error *target_resolve(struct target *target,
                                        const struct target_options *options);
void target_deinit(struct target *target);

/* For the caller to free. A word for it that stays the same from one run to the next. */
char *target_label(const struct target *target, const struct target_options *options);

/* The rest is for following a resolved target. This takes the pids out of its description. */
void target_describe_by_name(struct target *target, const struct target_options *options);
/* Appends the processes that match now, some perhaps twice. */
void target_find_named(const struct target_options *options, u32_vector *pids);
/* Whether all that is wrong is that no such cgroup or process exists. It need not be resolved. */
bool target_is_down(const struct target_options *options);
bool target_may_record(uint32_t pid);
/* True if the name now leads to another cgroup, which has then become the target's. */
bool target_reopen_cgroup(struct target *target, const char *name);

MUST_CHECK struct error *read_online_cpus(u32_vector *cpus);
