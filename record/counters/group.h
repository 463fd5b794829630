/* Groups of counters that are opened outside the session: to try them, or on single threads. */
#pragma once

#include "common/base/file.h"
#include "common/format/records.h"
#include "common/pmu/machine.h"

/* A reading, by read() or in a sample, is the times and then a count for each member. */
#define GROUP_READ_FORMAT \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
enum {
    READING_ENABLED_NS,
    READING_RUNNING_NS,
    READING_COUNTS
};
#define GROUP_SIZE_LIMIT 48
#define READING_LIMIT (READING_COUNTS + GROUP_SIZE_LIMIT)

/* False unless the bytes are a reading of exactly that many members. */
bool reading_parse(struct bytes bytes, size_t members, uint64_t *reading);
void attr_set_scope(struct perf_event_attr *attr, enum scope scope);

/* The descriptors, the leader's first. A zeroed one is closed. */
typedef u32_vector open_group;

/* It counts at once, on whichever CPU. Thread 0 is the caller. False leaves it closed. */
bool group_open(open_group *group, const struct perf_event_attr *attrs, size_t count, uint32_t tid,
                enum scope scope);
void group_close(open_group *group);
bool group_read(const open_group *group, uint64_t *reading);
void group_enable(const open_group *group, bool enabled);

/* Whether the kernel takes the group. Only user mode is tried, which needs the least privilege. */
bool group_opens(const struct perf_event_attr *attrs, size_t count);
/* Whether it also gets to run: the watchdog or a hypervisor may hold counters. A group_test. */
bool group_runs(const struct pmu *pmu, const struct perf_event_attr *attrs, size_t count);
