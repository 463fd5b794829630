#include "record/session/cpu_time.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/live/process.h"
#include "record/perf/ring_pool.h"

#include <ctype.h>
#include <unistd.h>

static uint64_t tick_length_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

struct cpu_split parse_system_split(const char *text, const u32_vector *cpus, uint64_t tick_ns)
{
    enum {
        CPU,
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        INTERRUPT,
        SOFT_INTERRUPT,
        STEAL,
        FIELD_COUNT
    };
    struct cpu_split split = {0};
    while ((text = strstr(text, "\ncpu"))) {
        text += strlen("\ncpu");
        uint64_t fields[FIELD_COUNT];
        char *next = (char *)text;
        for (size_t i = 0; i < FIELD_COUNT; i++)
            fields[i] = strtoull(next, &next, 10);
        if (!isdigit((unsigned char)*text) || !cpus_include(cpus, (uint32_t)fields[CPU]))
            continue;
        split.user_ns += (fields[USER] + fields[NICE]) * tick_ns;
        split.system_ns += (fields[SYSTEM] + fields[INTERRUPT] + fields[SOFT_INTERRUPT]) * tick_ns;
        split.unused_ns += (fields[IDLE] + fields[IO_WAIT] + fields[STEAL]) * tick_ns;
    }
    return split;
}

/* An account that cannot be read gives zeros. */
static struct cpu_split read_system(const struct target *target)
{
    AUTO_FREE char *text = file_read_text("/proc/stat");
    return parse_system_split(text ? text : "", target->chosen_cpus, tick_length_ns());
}

static struct cpu_split read_cgroup(const struct target *target)
{
    AUTO_FREE char *text = file_read_text("/proc/self/fd/%d/cpu.stat", target->cpu_site.cgroup_fd);
    uint64_t user_us = 0, system_us = 0;
    if (!text || !parse_keyed_number(text, "user_usec", &user_us) ||
        !parse_keyed_number(text, "system_usec", &system_us))
        return (struct cpu_split){0};
    return (struct cpu_split){user_us * NS_PER_US, system_us * NS_PER_US};
}

static struct cpu_split read_process(uint32_t pid)
{
    struct process_stat stat;
    if (!process_read_stat(pid, &stat))
        return (struct cpu_split){0};
    return (struct cpu_split){stat.user_ticks * tick_length_ns(),
                              stat.system_ticks * tick_length_ns()};
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct cpu_split read_account(const struct cpu_time *time, size_t index)
{
    switch (time->target->kind) {
    case TARGET_SYSTEM:
        return read_system(time->target);
    case TARGET_CGROUP:
        return read_cgroup(time->target);
    case TARGET_ATTACHED:
        return read_process(time->target->pids.items[index]);
    case TARGET_LAUNCHED:
        break;
    }
    if (!time->launch->ended)
        return read_process((uint32_t)time->launch->pid);
    return (struct cpu_split){timeval_ns(time->launch->usage.ru_utime),
                              timeval_ns(time->launch->usage.ru_stime)};
}

void cpu_time_advance(struct cpu_time *time, bool recorded)
{
    if (time->stopped)
        return;
    const uint64_t clock_ns = monotonic_ns();
    time->recorded_wall_ns += recorded ? clock_ns - time->latest_clock_ns : 0;
    time->latest_clock_ns = clock_ns;
    for (size_t i = 0; i < time->latest.count; i++) {
        const struct cpu_split now = read_account(time, i);
        struct cpu_split *latest = &time->latest.items[i];
        if (now.user_ns < latest->user_ns || now.system_ns < latest->system_ns)
            continue;
        if (recorded) {
            time->recorded.user_ns += now.user_ns - latest->user_ns;
            time->recorded.system_ns += now.system_ns - latest->system_ns;
            time->recorded.unused_ns += now.unused_ns - latest->unused_ns;
        }
        *latest = now;
    }
}

void cpu_time_retarget(struct cpu_time *time)
{
    time->latest.count = 0;
    vector_resize(&time->latest,
                  time->target->kind == TARGET_ATTACHED ? time->target->pids.count : 1);
    cpu_time_advance(time, false);
}

void cpu_time_stop(struct cpu_time *time, bool recorded)
{
    cpu_time_advance(time, recorded);
    time->stopped = true;
}

struct error *cpu_time_open(struct cpu_time *time, struct session *session,
                            const struct target *target, const struct launch *launch)
{
    *time = (struct cpu_time){.target = target, .launch = launch};
    vector_resize(&time->latest, target->kind == TARGET_ATTACHED ? target->pids.count : 1);
    const bool has_own_accounts =
        target->kind == TARGET_CGROUP && !target->chosen_cpus &&
        faccessat(target->cpu_site.cgroup_fd, "cgroup.controllers", F_OK, 0) == 0;
    if (target->kind == TARGET_SYSTEM || has_own_accounts)
        return NULL;
    struct perf_event_attr attr = attr_of_idle_event();
    attr.config =
        target->kind == TARGET_CGROUP ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
    const struct event_request request = {
        .name = "the CPU time", .attrs = &attr, .attr_count = 1, .any_cpu = true, .is_total = true};
    return session_open_events(session, &request, &time->clock);
}

void cpu_time_deinit(struct cpu_time *time)
{
    vector_deinit(&time->latest);
}

static void add_reading(void *context, const struct event_reading *reading)
{
    *(uint64_t *)context += reading->values[0];
}

/* The kernel measures idle time, but only estimates busy time, from what its ticks interrupt. */
static uint64_t system_busy_ns(const struct cpu_time *time)
{
    size_t cpu_count = 0;
    VECTOR_EACH (cpu, &time->target->online_cpus)
        cpu_count += cpus_include(time->target->chosen_cpus, *cpu);
    const uint64_t capacity_ns = time->recorded_wall_ns * cpu_count;
    return capacity_ns - MIN(capacity_ns, time->recorded.unused_ns);
}

void cpu_time_report(const struct cpu_time *time, struct status_record *status)
{
    status->cpu_time_ns = status->user_time_ns = NOT_MEASURED;
    if (!time->target)
        return;
    const uint64_t accounted_ns = time->recorded.user_ns + time->recorded.system_ns;
    const bool is_system = time->target->kind == TARGET_SYSTEM;
    status->cpu_time_ns = time->clock ? 0 : is_system ? system_busy_ns(time) : accounted_ns;
    if (time->clock)
        event_set_read(time->clock, add_reading, &status->cpu_time_ns);
    /* The accounts leave out children until they are waited for. A small part proves nothing. */
    if (accounted_ns && (is_system || accounted_ns >= status->cpu_time_ns / 2))
        status->user_time_ns =
            (uint64_t)((__uint128_t)status->cpu_time_ns * time->recorded.user_ns / accounted_ns);
}
