#include "record/system/tasks.h"

#include "common/base/file.h"
#include "record/live/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    enum system_value value;
    uint64_t divisor;
} stored[TASK_COUNTER_COUNT] = {
    [TASK_SWITCHES] = {SYSTEM_TARGET_SWITCHES, 1},
    [TASK_RUNQUEUE_NS] = {SYSTEM_TARGET_RUNQUEUE_US, NS_PER_US},
    [TASK_READ_BYTES] = {SYSTEM_TARGET_READ_BYTES, 1},
    [TASK_WRITTEN_BYTES] = {SYSTEM_TARGET_WRITTEN_BYTES, 1},
    [TASK_TRANSFERS] = {SYSTEM_TARGET_TRANSFERS, 1},
    [TASK_TRANSFERRED_BYTES] = {SYSTEM_TARGET_TRANSFERRED_BYTES, 1},
};

struct task_round {
    const struct task_watch *before;
    struct task_watch after;
    struct id_map processes;
    uint64_t threads;
    uint64_t resident_pages, data_pages;
};

void task_watch_deinit(struct task_watch *watch)
{
    id_map_deinit(&watch->slots);
    vector_deinit(&watch->latest);
}

static uint64_t sum_of_keys(const char *text, const char *first_key, const char *second_key)
{
    uint64_t first = NOT_MEASURED, second = NOT_MEASURED;
    parse_keyed_number(text, first_key, &first);
    parse_keyed_number(text, second_key, &second);
    return first == NOT_MEASURED || second == NOT_MEASURED ? NOT_MEASURED : first + second;
}

static struct task_counters read_counters(uint32_t pid, uint32_t tid)
{
    struct task_counters counters;
    uint64_t *values = counters.values;
    for (size_t i = 0; i < TASK_COUNTER_COUNT; i++)
        values[i] = NOT_MEASURED;
    AUTO_FREE char *schedstat = file_read_text("/proc/%u/task/%u/schedstat", pid, tid);
    if (schedstat && sscanf(schedstat, "%*u %" SCNu64 " %" SCNu64, &values[TASK_RUNQUEUE_NS],
                            &values[TASK_SWITCHES]) != 2)
        values[TASK_RUNQUEUE_NS] = NOT_MEASURED;
    /* A process's own file would also count the children that it has waited for. */
    AUTO_FREE char *io = file_read_text("/proc/%u/task/%u/io", pid, tid);
    if (io) {
        parse_keyed_number(io, "read_bytes:", &values[TASK_READ_BYTES]);
        parse_keyed_number(io, "write_bytes:", &values[TASK_WRITTEN_BYTES]);
        values[TASK_TRANSFERS] = sum_of_keys(io, "syscr:", "syscw:");
        values[TASK_TRANSFERRED_BYTES] = sum_of_keys(io, "rchar:", "wchar:");
    }
    return counters;
}

static void read_task(void *context, uint32_t pid, uint32_t tid)
{
    struct task_round *round = context;
    struct task_watch *after = &round->after;
    const uint32_t slot = id_map_get(&round->before->slots, tid);
    const struct task_counters now = read_counters(pid, tid);
    struct task_counters kept =
        slot ? round->before->latest.items[slot - 1] : (struct task_counters){0};
    for (size_t i = 0; i < TASK_COUNTER_COUNT; i++) {
        if (now.values[i] == NOT_MEASURED)
            continue;
        after->seen[i] = true;
        after->sums.values[i] += now.values[i] - MIN(kept.values[i], now.values[i]);
        kept.values[i] = now.values[i];
    }
    vector_push(&after->latest, kept);
    id_map_set(&after->slots, tid, (uint32_t)after->latest.count);

    round->threads++;
    if (id_map_intern(&round->processes, pid, tid) != tid)
        return;
    AUTO_FREE char *statm = file_read_text("/proc/%u/task/%u/statm", pid, tid);
    uint64_t resident = 0, data = 0;
    if (!statm || sscanf(statm, "%*u %" SCNu64 " %*u %*u %*u %" SCNu64, &resident, &data) != 2)
        return;
    round->resident_pages += resident;
    round->data_pages += data;
}

void task_counters_zero(struct reading *reading)
{
    for (size_t i = 0; i < TASK_COUNTER_COUNT; i++)
        if (reading->values[stored[i].value] == NOT_MEASURED)
            reading->values[stored[i].value] = 0;
}

void task_watch_read(struct task_watch *watch, struct tracker *tracker, struct reading *reading)
{
    struct task_round round = {watch, {.sums = watch->sums}};
    tracker_each_thread(tracker, read_task, &round);
    id_map_deinit(&round.processes);
    task_watch_deinit(watch);
    *watch = round.after;

    for (size_t i = 0; i < TASK_COUNTER_COUNT; i++)
        if (watch->seen[i])
            reading->values[stored[i].value] = watch->sums.values[i] / stored[i].divisor;
    if (round.resident_pages) {
        reading->values[SYSTEM_TARGET_THREADS] = round.threads;
        reading->values[SYSTEM_TARGET_RSS_KIB] =
            round.resident_pages * (uint64_t)getpagesize() / KIB;
        reading->data_kib = round.data_pages * (uint64_t)getpagesize() / KIB;
    }
}
