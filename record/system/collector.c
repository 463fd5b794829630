/* Samples the machine around the targets a few times a second. */
#include "record/session/collector.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/system/layout.h"
#include "record/system/tasks.h"

#define INTERVAL_NS (250 * NS_PER_MS)
/* With many CPUs or threads, readings grow rarer, so that they take at most 0.3% of a CPU. */
#define TIME_PER_COST 333
#define LONGEST_INTERVAL_NS (10 * NS_PER_S)

struct system_options {
    bool disabled;
};

static const struct option_spec options[] = {
    {"no-system", 0, OPTION_FLAG, offsetof(struct system_options, disabled), NULL,
     "do not record the machine's load, memory, disks and network"},
    {0},
};

struct system {
    struct session *session;
    struct interner disks;
    struct cpu_quota quota;
    struct task_watch tasks;
    struct event_set *faults; /* or NULL */
    struct reading last, now;
    bool has_last;
    bool paused;
    uint64_t due_ns;
};

static struct error *create(struct session *session, const void *chosen, void **state)
{
    if (((const struct system_options *)chosen)->disabled)
        return NULL;
    struct system *system = NEW(struct system);
    system->session = session;
    *state = system;
    return NULL;
}

static void destroy(void *state)
{
    struct system *system = state;
    interner_deinit(&system->disks);
    task_watch_deinit(&system->tasks);
    vector_deinit(&system->last.cpus);
    vector_deinit(&system->now.cpus);
    free(system->quota.directory);
    free(system);
}

static void add_faults(void *context, const struct event_reading *counted)
{
    uint64_t *values = context;
    values[SYSTEM_TARGET_MINOR_FAULTS] += counted->values[0];
    values[SYSTEM_TARGET_MAJOR_FAULTS] += counted->values[1];
}

static void read_now(struct system *system)
{
    const uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct reading *now = &system->now;
    reading_reset(now, session_time_ns(system->session, monotonic_ns()));
    machine_read(&system->disks, now);
    AUTO_FREE char *cpu_stat =
        system->quota.directory ? file_read_text("%s/cpu.stat", system->quota.directory) : NULL;
    if (cpu_stat)
        parse_cpu_stat(cpu_stat, now);
    if (session_target(system->session)->pids.count)
        task_watch_read(&system->tasks, session_tracker(system->session), now);
    if (system->faults) {
        now->values[SYSTEM_TARGET_MINOR_FAULTS] = now->values[SYSTEM_TARGET_MAJOR_FAULTS] = 0;
        event_set_read(system->faults, add_faults, now->values);
    }
    const uint64_t rest_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * TIME_PER_COST;
    system->due_ns = now->time_ns + MIN(MAX(rest_ns, INTERVAL_NS), LONGEST_INTERVAL_NS);
}

/* A counter that went back belongs to a device that came or went. */
static uint64_t growth(uint64_t before, uint64_t after)
{
    return after == NOT_MEASURED || before > after ? NOT_MEASURED : after - before;
}

static void write_interval(const struct system *system)
{
    const struct reading *last = &system->last;
    const struct reading *now = &system->now;
    uint64_t values[SYSTEM_VALUE_COUNT];
    for (size_t i = 0; i < SYSTEM_VALUE_COUNT; i++)
        values[i] =
            i < SYSTEM_FIRST_COUNTER ? now->values[i] : growth(last->values[i], now->values[i]);
    session_count_switches(system->session, values[SYSTEM_TARGET_SWITCHES],
                           values[SYSTEM_CONTEXT_SWITCHES]);

    AUTO_VECTOR VECTOR(struct cpu_ticks) cpus = {0};
    for (size_t i = 0; i < now->cpus.count && now->cpus.count == last->cpus.count; i++) {
        struct cpu_ticks spent = now->cpus.items[i];
        for (size_t state = 0; state < CPU_STATE_COUNT; state++) /* iowait may go back */
            spent.ticks[state] -= MIN(spent.ticks[state], last->cpus.items[i].ticks[state]);
        if (spent.cpu == last->cpus.items[i].cpu)
            vector_push(&cpus, spent);
    }
    writer_add(
        session_writer(system->session), &system_sample_schema,
        &(struct system_sample_record){
            .time_us = (now->time_ns - session_segment_start_ns(system->session)) / NS_PER_US,
            .interval_us = now->time_ns / NS_PER_US - last->time_ns / NS_PER_US,
            .values = {values, SYSTEM_VALUE_COUNT},
            .cpus = LIST_OF(cpus),
            .data_kib = now->data_kib,
        });
}

static void take_reading(struct system *system)
{
    read_now(system);
    if (system->has_last)
        write_interval(system);
    const struct reading spare = system->last;
    system->last = system->now;
    system->now = spare;
    system->has_last = true;
}

/* Counted by the kernel, as /proc would miss every process that lives between two readings. */
static void count_faults(struct system *system)
{
    struct perf_event_attr attrs[] = {{.config = PERF_COUNT_SW_PAGE_FAULTS_MIN},
                                      {.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ}};
    for (size_t i = 0; i < ARRAY_COUNT(attrs); i++) {
        attrs[i].type = PERF_TYPE_SOFTWARE;
        attrs[i].exclude_kernel = session_target(system->session)->scope == SCOPE_USER;
    }
    const struct event_request request = {"page faults", attrs, ARRAY_COUNT(attrs), .any_cpu = true,
                                          .is_total = true};
    AUTO_ERROR struct error *error =
        session_open_events(system->session, &request, &system->faults);
    if (error)
        system->faults = NULL;
}

static struct error *start(void *state)
{
    struct system *system = state;
    const struct session_target *target = session_target(system->session);
    machine_list_disks(&system->disks);
    system->quota = target->pids.count ? cpu_quota_find(target->pids.items[0])
                                       : (struct cpu_quota){.millicpus = NOT_MEASURED};
    layout_write(system->session, &target->pids, &system->quota);
    if (!target->forgoes_samples)
        count_faults(system);
    /* A running target's threads are not known yet, and their past would fall into the interval. */
    system->paused = session_paused(system->session);
    if (target->kind == TARGET_LAUNCHED && !system->paused) {
        take_reading(system);
        task_counters_zero(&system->last);
    }
    return NULL;
}

static void tick(void *state, UNUSED uint64_t time_ns)
{
    struct system *system = state;
    if (!system->paused && session_time_ns(system->session, monotonic_ns()) >= system->due_ns)
        take_reading(system);
}

/* Regions may start and stop thousands of times a second, so the next tick takes up again. */
static void pause_readings(void *state, bool paused, UNUSED uint64_t time_ns)
{
    struct system *system = state;
    if (paused && system->has_last)
        take_reading(system);
    system->has_last = false;
    system->paused = paused;
}

static void end_segment(void *state, UNUSED uint64_t time_ns)
{
    struct system *system = state;
    if (!system->paused)
        take_reading(system);
}

static void finish(void *state, uint64_t time_ns)
{
    pause_readings(state, true, time_ns);
}

const struct collector system_collector = {
    .title = "System context",
    .options = options,
    .options_size = sizeof(struct system_options),
    .create = create,
    .start = start,
    .tick = tick,
    .pause = pause_readings,
    .end_segment = end_segment,
    .finish = finish,
    .destroy = destroy,
};
