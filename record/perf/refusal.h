/* Asks the kernel what it allows, and puts its refusals into words, with cause and remedy. */
#pragma once

#include "record/perf/events.h"

/* Where an event is opened. A zeroed one is the recorder's own thread. */
struct event_site {
    uint32_t pid, tid;
    bool whole_cpu;
    bool in_cgroup; /* with whole_cpu */
    int cgroup_fd;
};

/* perf_open() there. */
int event_site_open(struct event_site site, struct perf_event_attr *attr, int32_t cpu,
                    int group_fd);

/* A disabled event that counts nothing, and that whoever may open any event may open. */
struct perf_event_attr attr_of_idle_event(void);

/* Opens the event and closes it again. `name` is for the message. */
MUST_CHECK struct error *event_try(struct perf_event_attr attr, const char *name,
                                   struct event_site site, int32_t cpu);

/* For an errno value of perf_open(), which stays in system_code. */
NEW_ERROR struct error *refusal_explain(int system_code, const struct perf_event_attr *attr,
                                        const char *name, struct event_site site);
/* For an errno value of mmap(). system_code is ENOMEM if a smaller ring might be allowed. */
NEW_ERROR struct error *refusal_of_ring(int system_code);

/* The value of kernel.perf_event_NAME, or `otherwise`. */
int64_t perf_setting(const char *name, int64_t otherwise);
