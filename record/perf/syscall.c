/* Alone in its file, so that tests can link another kernel's behaviour in its place. */
#include "record/perf/events.h"

#include <sys/syscall.h>
#include <unistd.h>

int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int group_fd, uint64_t flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd,
                        flags | PERF_FLAG_FD_CLOEXEC);
}
