/* What the files that make up the hub share. */
#pragma once

#include "common/base/id_map.h"
#include "common/perf_event/parse.h"
#include "record/bpf/relay.h"
#include "record/perf/hub.h"
#include "record/perf/overload.h"
#include "record/perf/ring_pool.h"

struct event_set {
    struct hub *hub;
    uint32_t index;
    struct event_request request; /* owns its name, filter and attrs */
    u32_vector cpu_positions;     /* in the hub's CPUs */
    u32_vector leaders;           /* indexes of events */
    bool shows_owner;             /* it has records, and each names the task whose event wrote it */
    uint32_t roster_slot;         /* plus one, if the roster sums its count */
    bool is_never_paused;
    bool is_relayed; /* it is opened nowhere */
    bool stopped;
    bool stands_by;
    uint64_t handed_over_clock_ns; /* when stands_by last changed */
};

/* One descriptor. A group's members follow their leader, and a visit's groups are consecutive. */
struct open_event {
    int fd; /* -1 once closed */
    struct event_set *set;
    uint32_t member;
    uint32_t pid, tid;
    int32_t cpu;
    uint32_t visit; /* numbers the calls that opened events */
    bool redundant; /* closed, as its tasks have an older one of the same kind */
    uint64_t value; /* as last read */
    struct counter_times times;
};

struct task_end_watch {
    task_end_observer *observe;
    void *context;
};

struct task_birth_watch {
    task_birth_observer *observe;
    void *context;
};

struct mapping_watch {
    mapping_observer *observe;
    void *context;
};

struct relaying {
    struct relay *relay; /* NULL while events on the threads serve */
    const struct event_set *output;
    struct tracker *tracker;
    struct buffer mapping; /* the latest, as the kernel would have written it */
    uint64_t miss_count;
    uint32_t living_tid;
    uint64_t trusted_until_ns; /* that it lives, unless its exit is seen */
    bool are_gone;
};

struct hub {
    struct hub_settings settings;
    struct tracker *tracker;
    VECTOR(struct task_end_watch) task_end_watches;
    VECTOR(struct task_birth_watch) task_birth_watches;
    VECTOR(struct mapping_watch) mapping_watches;
    struct ring_pool pool;
    struct ring_merge merge;
    struct overload overload;
    struct relaying relaying;

    VECTOR(struct event_set *) sets; /* the first follows the tasks */
    VECTOR(struct open_event) events;
    struct id_map event_by_id; /* the kernel's id, to the index plus one */
    u32_vector trial_fds;
    uint32_t roster_slot_count;
    uint32_t visit_count;
    size_t hung_up_count; /* of the first set's leaders, from the front */
    bool enabled;

    bool may_overlap;
    struct id_map event_by_thread; /* a thread, set and CPU, to the event that last served them */

    uint64_t origin_clock_ns;
    uint64_t delivered_clock_ns;
    struct ring_traffic traffic[RING_CLASS_COUNT];
    uint64_t lost_task_records;
    bool saw_tasks;
};

struct event_set *event_set_create(struct hub *hub, const struct event_request *request);
void event_set_destroy(struct event_set *set);

/* Whether its sample of that time is wanted, and not one of its twin's. */
bool event_set_was_on_duty(const struct event_set *set, uint64_t clock_ns);

void hub_stop_following_tasks(struct hub *hub);

/* False for a record that repeats another event's. It closes the events that cause such. */
bool overlap_admit(struct hub *hub, uint32_t event_index, const struct ring_record *record);

void relaying_stop(struct relaying *relaying);
void relaying_deinit(struct relaying *relaying);
void relaying_make_round(struct relaying *relaying);
void relaying_set_enabled(struct relaying *relaying, bool enabled);
bool relaying_targets_gone(struct relaying *relaying);
void relaying_read(struct relaying *relaying, const struct event_request *request,
                   uint64_t *values);
/* Turns a sample of the output into the record that it carries. */
void relaying_unwrap(struct relaying *relaying, struct ring_record *record);
