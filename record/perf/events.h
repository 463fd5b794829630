/* Kernel events opened on a recording's targets, and what they deliver. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/perf_event/parse.h"
#include "common/stacks/tracker.h"

#include <linux/perf_event.h>

struct perf_switch {
    uint64_t time_ns;
    uint32_t pid, tid, cpu;
    bool out;
    bool preempted; /* it left the CPU while it could still run */
};

typedef void task_end_observer(void *context, uint32_t pid, uint32_t tid, uint64_t time_ns,
                               bool exec);

typedef void task_birth_observer(void *context, const struct task_change *task, uint64_t time_ns);

typedef void mapping_observer(void *context, uint32_t pid, uint64_t time_ns);

/* Each class has its own ring on each CPU, so that no kind of event can crowd out another. */
enum ring_class {
    RING_NONE,    /* it only counts */
    RING_SAMPLES, /* with the CPU samples, whose losses are the recording's */
    RING_STACKS,  /* other events that carry stacks */
    RING_TRACE,   /* small and very frequent ones */
    RING_TASKS,   /* the session's own: forks, names and mappings */
    RING_CLASS_COUNT,
};

/* What the kernel has written to a class's rings, or tried to. */
struct ring_traffic {
    uint64_t records;
    uint64_t stack_bytes;
};

/*
 * One event or group. The session fills in what it needs to follow the targets and order the
 * records: size, inherit, disabled, enable_on_exec, the clock, wake-ups, and identifier, thread,
 * time and CPU in sample_type; and read_format, unless the samples carry it. Records of all sets
 * arrive in one order of time. The request is copied, with all it points to but the context.
 */
struct event_request {
    const char *name;                    /* for messages */
    const struct perf_event_attr *attrs; /* the leader first */
    size_t attr_count;
    const u32_vector *cpus; /* those that the PMU serves; NULL for all */
    const char *filter;     /* a tracepoint's; or NULL */
    enum ring_class ring;
    /* Asks for call chain, user registers and this much stack, as far as --call-graph wants. */
    uint32_t stack_bytes;
    /* Counts per task, on whichever CPU it runs. Where the targets are CPUs, it has no effect. */
    bool any_cpu;
    bool is_total; /* only the sum of its readings matters, and not their times */
    /* A tracepoint that fires only for the running task; those of wake-ups also reach the woken. */
    bool fires_in_owner;
    bool stands_by; /* it stays off until event_set_hand_over() */
    /*
     * One event for each CPU, whatever the targets. Either only a BPF program writes to it, or it
     * gets the roster's filter. Its times are the CPU's, and so is a software event's count.
     */
    bool filtered_in_kernel;

    void *context;
    void (*on_sample)(void *context, size_t member, const struct perf_sample *sample);
    void (*on_switch)(void *context, const struct perf_switch *change); /* attr.context_switch */
    /* The kernel dropped this many records, of whichever sets share the ring class. */
    void (*on_lost)(void *context, uint64_t time_ns, uint64_t count);
    /* The kernel had stopped sampling on one CPU for this long, as the rate was too high. */
    void (*on_throttle)(void *context, uint64_t duration_ns);
};

struct event_set;

/*
 * Running totals of one opened group, and of the tasks that inherited it. While attaching, a new
 * thread may get a group that proves to repeat an inherited one: its readings then stop coming.
 */
struct event_reading {
    uint32_t pid, tid; /* 0 where the target is a CPU */
    int32_t cpu;       /* -1 for any */
    uint64_t enabled_ns;
    uint64_t running_ns;
    const uint64_t *values; /* one for each attr */
};
typedef void reading_visitor(void *context, const struct event_reading *reading);
/* Without a visitor, it only renews the last readings. */
void event_set_read(struct event_set *set, reading_visitor *visit, void *context);

/* The descriptor of a set that is filtered in the kernel, for its nth CPU; -1 after the last. */
int event_set_descriptor(const struct event_set *set, size_t index, uint32_t *cpu);

/* Closes it for good, as when it fires too often. Its last readings remain. */
void event_set_stop(struct event_set *set);

/*
 * Lets a set that stands by sample in place of another, which then stands by. Each moment has the
 * samples of just one of the two; both count while the change takes place. It does nothing if `to`
 * samples already, or while records from before their last change are still being delivered.
 */
void event_set_hand_over(struct event_set *from, struct event_set *to);

/* The system call, behind the seam where tests stand in for older kernels. -1 with errno. */
int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int group_fd, uint64_t flags);
