/*
 * With $KPROF_SIMULATED_COUNTS, the simulated Kunpeng counts for the self-test's loops what a core
 * of four slots might. The figures are made up. A group has them all as soon as its target has run.
 */
#include "tests/kernel/simulated.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "record/counters/group.h"

#include <unistd.h>

#define FD_LIMIT 4096
#define MILLION UINT64_C(1000000)

static const char *const workloads[] = {"retiring", "random", "sorted", "chase"};

static const struct {
    uint64_t config;
    uint64_t millions[ARRAY_COUNT(workloads)];
} events[] = {
    {0x11, {900, 700, 650, 900}},   /* cycles */
    {0x08, {2700, 320, 1600, 30}},  /* instructions */
    {0x1b, {2710, 1700, 1625, 32}}, /* speculated */
    {0x2014, {200, 600, 100, 10}},  /* empty fetch slots */
    {0x201d, {20, 100, 10, 1}},     /* empty fetch cycles */
    {0x21, {150, 134, 670, 4}},     /* branches */
    {0x22, {0, 33, 0, 0}},          /* mispredicts */
    {0x10, {1, 35, 1, 1}},          /* speculative ones */
    {0x7001, {300, 200, 50, 880}},  /* stalls */
    {0x7004, {1, 50, 20, 860}},     /* those on loads */
};

static struct {
    size_t count;
    uint64_t configs[GROUP_SIZE_LIMIT];
} groups[FD_LIMIT];

__typeof__(read) __real_read, __wrap_read;

void simulated_counts_on_open(int fd, const struct perf_event_attr *attr, int32_t pid, int32_t cpu,
                              int group_fd)
{
    const int leader = group_fd < 0 ? fd : group_fd;
    if (fd < 0 || fd >= FD_LIMIT || !getenv("KPROF_SIMULATED_COUNTS"))
        return;
    groups[fd].count = 0;
    if (attr->type == SIMULATED_CORE_TYPE && pid > 0 && cpu < 0)
        groups[leader].configs[groups[leader].count++] = attr->config;
}

/* It is the last word of our command line. */
static size_t find_workload(void)
{
    AUTO_BUFFER struct buffer line = {0};
    error_destroy(file_read("/proc/self/cmdline", MIB, &line));
    const char *last = (const char *)memrchr(line.data, 0, line.size - 1) + 1;
    size_t index = 0;
    while (index + 1 < ARRAY_COUNT(workloads) && !string_equal(last, workloads[index]))
        index++;
    return index;
}

static uint64_t count_of(uint64_t config)
{
    for (size_t i = 0; i < ARRAY_COUNT(events); i++)
        if (events[i].config == config)
            return events[i].millions[find_workload()] * MILLION + 1000;
    return 1000;
}

ssize_t __wrap_read(int fd, void *bytes, size_t room)
{
    const ssize_t size = __real_read(fd, bytes, room);
    const size_t count = fd >= 0 && fd < FD_LIMIT ? groups[fd].count : 0;
    uint64_t *words = bytes;
    if (!count || size != (ssize_t)((1 + READING_COUNTS + count) * sizeof(*words)) ||
        words[0] != count || !words[1 + READING_RUNNING_NS])
        return size;
    for (size_t i = 0; i < count; i++)
        words[1 + READING_COUNTS + i] = count_of(groups[fd].configs[i]);
    return size;
}
