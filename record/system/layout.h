/* What does not change while recording: CPUs, NUMA nodes, and the limits on the targets. */
#pragma once

#include "record/session/session.h"

/* The cgroup whose CPU limit binds a process. */
struct cpu_quota {
    char *directory; /* NULL if none has a limit; for the caller to free */
    uint64_t millicpus;
};

struct cpu_quota cpu_quota_find(uint32_t pid);

void layout_write(struct session *session, const u32_vector *pids, const struct cpu_quota *quota);
