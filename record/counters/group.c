#include "record/counters/group.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "record/perf/events.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Of our own CPU time: a few turns of the kernel's rotation, if someone else is counting too. */
#define PATIENCE_NS (20 * NS_PER_MS)
#define MOST_CPUS 8192

bool reading_parse(struct bytes bytes, size_t members, uint64_t *reading)
{
    struct cursor cursor = cursor_over(bytes);
    if (cursor_u64(&cursor) != members)
        return false;
    for (size_t i = 0; i < READING_COUNTS + members; i++)
        reading[i] = cursor_u64(&cursor);
    return !cursor.failed;
}

void attr_set_scope(struct perf_event_attr *attr, enum scope scope)
{
    attr->exclude_user = scope == SCOPE_KERNEL;
    attr->exclude_kernel = scope == SCOPE_USER;
    attr->exclude_hv = scope != SCOPE_ALL;
    attr->exclude_guest = true; /* Apple's PMU opens nothing otherwise */
}

/* No member is disabled, since Arm's driver leaves those out when it checks that a group fits. */
bool group_open(open_group *group, const struct perf_event_attr *attrs, size_t count, uint32_t tid,
                enum scope scope)
{
    for (size_t i = 0; i < count && count <= GROUP_SIZE_LIMIT; i++) {
        struct perf_event_attr attr = attrs[i];
        attr.size = sizeof(attr);
        attr.read_format = GROUP_READ_FORMAT;
        attr_set_scope(&attr, scope);
        const int fd = perf_open(&attr, (int32_t)tid, -1, i ? (int)group->items[0] : -1, 0);
        if (fd < 0)
            break;
        vector_push(group, (uint32_t)fd);
    }
    if (group->count < count)
        group_close(group);
    return group->count > 0;
}

void group_close(open_group *group)
{
    while (group->count)
        close((int)group->items[--group->count]);
    vector_deinit(group);
}

bool group_read(const open_group *group, uint64_t *reading)
{
    uint64_t words[1 + READING_LIMIT];
    const ssize_t size = group->count ? read((int)group->items[0], words, sizeof(words)) : 0;
    return size > 0 && reading_parse((struct bytes){(const uint8_t *)words, (size_t)size},
                                     group->count, reading);
}

void group_enable(const open_group *group, bool enabled)
{
    if (group->count)
        ioctl((int)group->items[0], enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool group_opens(const struct perf_event_attr *attrs, size_t count)
{
    CLEANUP(group_close) open_group group = {0};
    return group_open(&group, attrs, count, 0, SCOPE_USER);
}

static bool gets_to_run(const open_group *group)
{
    /* It ran while it was smaller, so only the time from now on tells. */
    group_enable(group, false);
    uint64_t first[READING_LIMIT] = {0}, latest[READING_LIMIT] = {0};
    if (!group_read(group, first))
        return false;
    group_enable(group, true);
    const uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
    while (group_read(group, latest)) {
        if (latest[READING_RUNNING_NS] > first[READING_RUNNING_NS])
            return true;
        if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > end_ns)
            break;
    }
    return false;
}

struct affinity {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

/* False if we may run on none of the PMU's CPUs. */
static bool move_to(const struct pmu *pmu, const struct affinity *allowed)
{
    struct affinity served = {0};
    for (size_t i = 0; i < pmu->cpus.count; i++) {
        if (CPU_ISSET_S(pmu->cpus.items[i], sizeof(*allowed), allowed->sets))
            CPU_SET_S(pmu->cpus.items[i], sizeof(served), served.sets);
    }
    return !pmu->cpus.count || sched_setaffinity(0, sizeof(served), served.sets) == 0;
}

bool group_runs(const struct pmu *pmu, const struct perf_event_attr *attrs, size_t count)
{
    CLEANUP(group_close) open_group group = {0};
    if (!group_open(&group, attrs, count, 0, SCOPE_USER))
        return false;
    struct affinity allowed;
    if (sched_getaffinity(0, sizeof(allowed), allowed.sets) != 0 || !move_to(pmu, &allowed))
        return true; /* it cannot be tried, so the kernel's word must do */
    const bool runs = gets_to_run(&group);
    sched_setaffinity(0, sizeof(allowed), allowed.sets);
    return runs;
}
