/*
 * The targets' own figures, from /proc. Each is a sum over the tasks alive at a reading, so what a
 * task does after its last reading is missed: the counters are lower bounds.
 */
#pragma once

#include "common/stacks/tracker.h"
#include "record/system/machine.h"

enum task_counter {
    TASK_SWITCHES,
    TASK_RUNQUEUE_NS,
    TASK_READ_BYTES,
    TASK_WRITTEN_BYTES,
    TASK_TRANSFERS,
    TASK_TRANSFERRED_BYTES,
    TASK_COUNTER_COUNT
};

struct task_counters {
    uint64_t values[TASK_COUNTER_COUNT];
};

/* A zeroed one has read nothing yet. */
struct task_watch {
    struct id_map slots; /* by tid */
    VECTOR(struct task_counters) latest;
    struct task_counters sums;
    bool seen[TASK_COUNTER_COUNT];
};

void task_watch_deinit(struct task_watch *watch);
/* For a command that has yet to run: all that its tasks will show is then part of the recording. */
void task_counters_zero(struct reading *reading);
void task_watch_read(struct task_watch *watch, struct tracker *tracker, struct reading *reading);
