/*
 * All the kernel events of a recording: opens each set on each target, switches them together, and
 * delivers their records in order of time, to the sets' owners and to the tracker.
 */
#pragma once

#include "record/bpf/roster.h"
#include "record/perf/events.h"
#include "record/perf/refusal.h"

#include <poll.h>

struct hub;

struct hub_settings {
    uint64_t clock_offset_ns;      /* our monotonic clock minus that of the records, modulo 2^64 */
    const u32_vector *cpus;        /* all that are online; must outlive the hub */
    const u32_vector *chosen_cpus; /* those to record; NULL for all */
    enum call_graph call_graph;
    bool enable_on_exec;   /* the sets start when the target execs */
    bool launched;         /* the target waits before its exec */
    struct roster *roster; /* or NULL. It is told of every target whose tasks are followed */
};

/* Takes the rings for the CPU samples. */
MUST_CHECK struct error *hub_create(struct hub_settings settings, struct hub **hub);
void hub_destroy(struct hub *hub);
size_t hub_sample_ring_bytes(const struct hub *hub);
/* They are smaller than they would be if this user could lock more memory. */
bool hub_sample_rings_are_cramped(const struct hub *hub);

/* Adds the set that keeps the tracker informed, and is never paused. It must be the first. */
MUST_CHECK struct error *hub_follow_tasks(struct hub *hub, struct tracker *tracker,
                                          struct event_set **set);

void hub_observe_task_ends(struct hub *hub, task_end_observer *observe, void *context);
void hub_observe_task_births(struct hub *hub, task_birth_observer *observe, void *context);
void hub_observe_mappings(struct hub *hub, mapping_observer *observe, void *context);

/* Adds a set, which is not yet open anywhere. It lives as long as the hub. */
MUST_CHECK struct error *hub_add_set(struct hub *hub, const struct event_request *request,
                                     struct event_set **set);
/* Opens one set. A failure closes it everywhere, for good, unless the thread has gone (ESRCH). */
MUST_CHECK struct error *hub_open_set(struct event_set *set, struct event_site site);
/* The same, only to see whether the kernel agrees. */
MUST_CHECK struct error *hub_try_set(struct event_set *set, struct event_site site);
/*
 * Before the first hub_open_all(): has a relay stand in for the events on threads, if it can for
 * them all. Returns whether it does. See relay_create() for the flag.
 */
bool hub_leave_threads_alone(struct hub *hub, bool may_watch_calls);
/* About how many of the targets' system calls the relay has looked at. */
uint64_t hub_watched_calls(const struct hub *hub);
/*
 * Opens every set, in quick succession. A thread that is `newborn` may have inherited some of
 * them already: what it has twice is closed as soon as its records show it.
 */
MUST_CHECK struct error *hub_open_all(struct hub *hub, struct event_site site, bool newborn);

/* Call after some hub_open_all(), for the events that are filtered in the kernel. */
MUST_CHECK struct error *hub_admit_processes(struct hub *hub);
/* Closes the events of the threads that have exited, with all that descend from them. */
void hub_close_gone(struct hub *hub);
/* For a target of whole CPUs: closes its events, and opens them all at another such site. */
MUST_CHECK struct error *hub_move_to(struct hub *hub, struct event_site site);

/* Leaves the targets as they were. Sets keep their last readings. */
void hub_close_events(struct hub *hub);

/*
 * Hundreds of threads on a hundred CPUs have so many descriptors that the rings would overflow
 * during one call on each.
 */
#define GROUPS_BETWEEN_DRAINS 1024

/* A launched target must have made its exec. Records may be delivered meanwhile. */
void hub_set_enabled(struct hub *hub, bool enabled);
/* Whether every thread that events were opened on has exited, and all that descend from them. */
bool hub_targets_gone(struct hub *hub);

/* Times count from here. */
void hub_set_origin(struct hub *hub, uint64_t clock_ns);

typedef VECTOR(struct pollfd) pollfd_vector;
/* Appends what to poll for records. Without `tasks`, forks and mappings alone wake nobody. */
void hub_append_pollfds(const struct hub *hub, bool tasks, pollfd_vector *fds);
/* Delivers the records up to that time, which has passed. True if some were about tasks. */
bool hub_drain(struct hub *hub, uint64_t until_clock_ns);
/* Stops all events and delivers what is left. False if some losses may have gone uncounted. */
bool hub_drain_to_end(struct hub *hub);
void hub_read_traffic(const struct hub *hub, struct ring_traffic traffic[RING_CLASS_COUNT]);
/* Records about tasks that the kernel dropped from rings of their own. */
uint64_t hub_lost_task_records(const struct hub *hub);
