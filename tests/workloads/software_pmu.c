/*
 * A library to preload into krecord, which makes the kernel's software events stand in for a
 * Kunpeng's PMU: every hardware event counts the task clock, but for those in $DEAD_EVENTS. So the
 * groups, their inheritance, samples and times are real, and the counts are synthetic.
 *
 *     PMU_COUNTERS=N    a larger group is refused
 *     DEAD_EVENTS=LIST  like ",1b,2014,": these count nothing
 *     OLD_KERNEL=1      inherited groups cannot be sampled, as before Linux 6.12
 *     RING_KIB=N        a larger ring is refused
 *     TURNS_CPU=N       a group that may run anywhere runs only on that CPU, and so waits its turn
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOCK_PMU_TYPE 99
#define ARGUMENT_COUNT 6

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static int is_dead(unsigned long long config)
{
    char entry[32];
    snprintf(entry, sizeof(entry), ",%llx,", config);
    const char *list = getenv("DEAD_EVENTS");
    return list && strstr(list, entry);
}

/* Returns an errno value, or 0. */
static int translate(struct perf_event_attr *attr, long pid, long *cpu, int group_fd)
{
    static long members;
    members = group_fd < 0 ? 1 : members + 1;
    if (attr->precise_ip || attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    if (members > setting("PMU_COUNTERS", 13) ||
        (setting("OLD_KERNEL", 0) && attr->inherit && attr->sample_type & PERF_SAMPLE_READ))
        return EINVAL;
    attr->config = is_dead(attr->config) ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_TASK_CLOCK;
    attr->type = PERF_TYPE_SOFTWARE;
    if (pid > 0 && *cpu < 0)
        *cpu = setting("TURNS_CPU", -1);
    return 0;
}

long syscall(long number, ...)
{
    long words[ARGUMENT_COUNT];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    struct perf_event_attr attr;
    if (number == SYS_perf_event_open &&
        ((struct perf_event_attr *)words[0])->type == MOCK_PMU_TYPE) {
        attr = *(struct perf_event_attr *)words[0];
        words[0] = (long)&attr;
        words[2] = (int)words[2];
        const int refusal = translate(&attr, (int)words[1], &words[2], (int)words[3]);
        if (refusal) {
            errno = refusal;
            return -1;
        }
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    const size_t most_kib = (size_t)setting("RING_KIB", 1 << 30);
    if (flags == MAP_SHARED && size > most_kib * 1024 + (size_t)getpagesize()) {
        errno = EPERM;
        return MAP_FAILED;
    }
    __typeof__(mmap) *real = (__typeof__(mmap) *)dlsym(RTLD_NEXT, "mmap");
    return real(address, size, protection, flags, fd, offset);
}
