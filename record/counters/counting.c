#include "record/counters/counting.h"

#include "common/cli/units.h"
#include "record/counters/group.h"
#include "record/counters/set_reader.h"
#include "record/counters/threads.h"

#include <sys/resource.h>
#include <unistd.h>

/* A prime, so as not to keep step with a loop: a sample in under a millisecond. */
#define SAMPLE_PERIOD_CYCLES UINT64_C(2000003)
/* Sampled groups are opened for each thread on each CPU, and every new thread copies them all. */
#define MOST_EVENTS_A_THREAD 2048
#define MOST_EVENTS 65536
#define MOST_BASELINES 100000
#define ROWS_A_RECORD 4096

struct live_group {
    struct counting *counting;
    const struct pmu_plan *plan;
    const struct planned_group *planned;
    uint32_t pmu_id;
    struct set_reader totals;
    struct count_table baselines; /* the last sample's reading: by thread and CPU, or by CPU */
    struct count_table last_tids; /* by CPU, where the targets are CPUs */
    struct count_table shares;    /* by thread and stack */
};

struct counting {
    struct session *session;
    bool on_cpus;                     /* the targets are CPUs, not tasks */
    VECTOR(struct live_group) groups; /* id N is at index N - 1; they never move once opened */
    struct thread_counters *threads;  /* unless the groups are sampled */
    uint64_t lost_count, throttled_ns;
};

static void on_sample(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct live_group *group = context;
    const bool on_cpus = group->counting->on_cpus;
    const uint32_t tid = sample->stack.tid;
    uint64_t reading[READING_LIMIT];
    if (!reading_parse(sample->read, group->planned->attrs.count, reading))
        return;
    if (group->baselines.keys.count > MOST_BASELINES)
        count_table_clear(&group->baselines);
    count_table_advance(&group->baselines, key_pair(on_cpus ? 0 : tid, sample->cpu), reading);

    /* After a lost sample, a reused tid or a switch of threads, the counts are not all its own. */
    const uint64_t cycles = reading[READING_COUNTS + group->planned->cycles];
    bool own = cycles > 0 && cycles < 4 * SAMPLE_PERIOD_CYCLES;
    if (on_cpus) {
        uint64_t *last_tid = count_table_find(&group->last_tids, sample->cpu);
        own &= *last_tid == tid;
        *last_tid = tid;
    }
    if (!own)
        return;
    /* Its time on other CPUs is in the enabled time, so that says nothing here. */
    reading[READING_ENABLED_NS] = reading[READING_RUNNING_NS];
    struct tracker *tracker = session_tracker(group->counting->session);
    const uint32_t thread = tracker_thread(tracker, sample->stack.pid, tid);
    count_table_add(&group->shares, key_pair(thread, tracker_leaf(tracker, &sample->stack)),
                    reading);
}

static void count_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    const struct live_group *group = context;
    if (group == group->counting->groups.items) /* each hears of the rings that all share */
        group->counting->lost_count += count;
}

static void count_throttle(void *context, uint64_t duration_ns)
{
    ((struct live_group *)context)->counting->throttled_ns += duration_ns;
}

static void fill_attrs(const struct live_group *group, bool sampled, struct perf_event_attr *attrs)
{
    const struct planned_group *planned = group->planned;
    for (size_t i = 0; i < planned->attrs.count; i++) {
        attrs[i] = planned->attrs.items[i];
        attr_set_scope(&attrs[i], session_target(group->counting->session)->scope);
        attrs[i].read_format = GROUP_READ_FORMAT;
        attrs[i].sample_type = sampled ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_READ : 0;
    }
    attrs[planned->cycles].sample_period = sampled ? SAMPLE_PERIOD_CYCLES : 0;
}

static void count_thread(void *context, UNUSED uint32_t pid, UNUSED uint32_t tid)
{
    ++*(size_t *)context;
}

/* Each is a descriptor, and the session needs most of those for itself. */
static size_t event_budget(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(MOST_EVENTS, limit.rlim_max / 4);
}

/* NULL if the groups can be sampled. */
static const char *obstacle_to_sampling(const struct counting *counting)
{
    size_t events = 0, threads = 0;
    VECTOR_EACH (group, &counting->groups) {
        const size_t count = group->planned->attrs.count;
        struct perf_event_attr attrs[GROUP_SIZE_LIMIT];
        fill_attrs(group, true, attrs);
        if (!group_opens(attrs, count))
            return "this PMU cannot sample a group of counters";
        for (size_t i = 0; i < count; i++)
            attrs[i].inherit = true;
        if (!counting->on_cpus && !group_opens(attrs, count))
            return "before Linux 6.12 the kernel cannot sample a group of counters that follows "
                   "new threads";
        const u32_vector *cpus = group->plan->cpus;
        events += count * (cpus ? cpus->count : (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    }
    tracker_each_thread(session_tracker(counting->session), count_thread, &threads);
    if (!counting->on_cpus && (events > MOST_EVENTS_A_THREAD || events * threads > event_budget()))
        return "sampling these counters for each thread on each CPU would slow the program down";
    return NULL;
}

static struct error *open_live_group(struct live_group *group, bool sampled)
{
    struct perf_event_attr attrs[GROUP_SIZE_LIMIT];
    fill_attrs(group, sampled, attrs);
    const struct event_request request = {
        .name = "the hardware counters",
        .attrs = attrs,
        .attr_count = group->planned->attrs.count,
        .cpus = group->plan->cpus,
        .ring = sampled ? RING_TRACE : RING_NONE,
        .any_cpu = !sampled,
        .context = group,
        .on_sample = on_sample,
        .on_lost = count_lost,
        .on_throttle = count_throttle,
    };
    return set_reader_open(&group->totals, group->counting->session, &request);
}

static struct error *open_live_groups(struct counting *counting, bool sampled)
{
    VECTOR_EACH (group, &counting->groups) {
        struct error *error = open_live_group(group, sampled);
        if (!error)
            continue;
        while (group-- > counting->groups.items)
            set_reader_stop(&group->totals);
        return error;
    }
    return NULL;
}

static void add_groups(struct counting *counting, const struct pmu_plan *plan, uint32_t pmu_id)
{
    for (size_t i = 0; i < plan->groups.count; i++) {
        const struct planned_group *planned = &plan->groups.items[i];
        const size_t width = READING_COUNTS + planned->attrs.count;
        vector_push(&counting->groups,
                    (struct live_group){counting, plan, planned, pmu_id, .baselines.width = width,
                                        .last_tids.width = 1, .shares.width = width});
        set_reader_init(&vector_last(&counting->groups)->totals, planned->attrs.count);
    }
}

static void write_definitions(const struct counting *counting)
{
    for (uint32_t index = 0; index < counting->groups.count; index++) {
        const struct live_group *group = &counting->groups.items[index];
        struct pmu_record pmu = group->plan->record;
        pmu.id = group->pmu_id;
        if (group->planned == group->plan->groups.items)
            session_add_lasting(counting->session, &pmu_schema, &pmu);
        struct counter_item items[GROUP_SIZE_LIMIT];
        const struct perf_event_attr *attrs = group->planned->attrs.items;
        const size_t count = group->planned->attrs.count;
        for (size_t i = 0; i < count; i++)
            items[i] = (struct counter_item){group->planned->names.items[i], attrs[i].type,
                                             attrs[i].config};
        session_add_lasting(counting->session, &counter_group_schema,
                            &(struct counter_group_record){index + 1, pmu.id, {items, count}});
    }
}

/* Sampled if top-down was asked for and the kernel allows; else says why not, and only counts. */
static struct error *open_best(struct counting *counting, bool topdown)
{
    if (!topdown)
        return open_live_groups(counting, false);
    const char *obstacle = obstacle_to_sampling(counting);
    AUTO_ERROR struct error *error = obstacle ? NULL : open_live_groups(counting, true);
    if (!obstacle && !error)
        return NULL;
    TRY(open_live_groups(counting, false));
    session_note(counting->session, NOTE_NO_TOPDOWN_FUNCTIONS,
                 "top-down is not counted by function: %s%s", obstacle ?: error->message,
                 counting->on_cpus ? "" : ". With 'krecord -a' or '--cgroup' it can be");
    counting->threads = thread_counters_create(counting->session);
    VECTOR_EACH (group, &counting->groups)
        thread_counters_add_group(counting->threads, group->planned, &group->shares);
    return NULL;
}

struct error *counting_start(struct session *session, const struct pmu_plan *plans,
                             size_t plan_count, struct counting **result)
{
    struct counting *counting = *result = NEW(struct counting);
    counting->session = session;
    counting->on_cpus = targets_are_cpus(session);
    for (uint32_t i = 0; i < plan_count; i++)
        add_groups(counting, &plans[i], i + 1);
    struct error *error = open_best(counting, plans->record.topdown_level);
    if (error)
        counting_destroy(TAKE(*result));
    else
        write_definitions(counting);
    return error;
}

void counting_destroy(struct counting *counting)
{
    if (!counting)
        return;
    thread_counters_destroy(counting->threads);
    VECTOR_EACH (group, &counting->groups) {
        set_reader_deinit(&group->totals);
        count_table_deinit(&group->baselines);
        count_table_deinit(&group->last_tids);
        count_table_deinit(&group->shares);
    }
    vector_deinit(&counting->groups);
    free(counting);
}

static struct count_row make_row(const struct count_table *table, size_t index, uint32_t group,
                                 bool is_share)
{
    const uint64_t key = table->keys.items[index], *reading = count_table_at(table, index);
    return (struct count_row){
        .group = group,
        .thread = is_share ? (uint32_t)(key >> 32) : 0,
        .stack = is_share ? (uint32_t)key : 0,
        .cpu = is_share ? NOT_MEASURED : key,
        .enabled_ns = reading[READING_ENABLED_NS],
        .running_ns = reading[READING_RUNNING_NS],
        .counts = {reading + READING_COUNTS, table->width - READING_COUNTS},
    };
}

static void write_rows(const struct counting *counting, struct counts_record record, bool shares)
{
    AUTO_VECTOR VECTOR(struct count_row) rows = {0};
    for (uint32_t index = 0; index < counting->groups.count; index++) {
        const struct live_group *group = &counting->groups.items[index];
        const struct count_table *table = shares ? &group->shares : &group->totals.grown;
        for (size_t i = 0; i < table->keys.count; i++)
            vector_push(&rows, make_row(table, i, index + 1, shares));
    }
    for (size_t first = 0; first < rows.count; first += ROWS_A_RECORD) {
        record.rows.items = rows.items + first;
        record.rows.count = MIN(rows.count - first, ROWS_A_RECORD);
        writer_add(session_writer(counting->session),
                   shares ? &counter_shares_schema : &counter_totals_schema, &record);
    }
}

void counting_write_interval(struct counting *counting, uint64_t from_ns, uint64_t to_ns)
{
    const uint32_t only_thread = counting->threads ? thread_counters_read(counting->threads) : 0;
    VECTOR_EACH (group, &counting->groups) {
        set_reader_read(&group->totals);
        for (size_t i = 0; only_thread && i < group->totals.grown.keys.count; i++)
            count_table_add(&group->shares, key_pair(only_thread, 0),
                            count_table_at(&group->totals.grown, i));
    }
    write_rows(counting, (struct counts_record){from_ns, to_ns}, false);
    write_rows(counting, (struct counts_record){from_ns, to_ns}, true);
    VECTOR_EACH (group, &counting->groups)
        count_table_clear(&group->shares);
}

void counting_tick(struct counting *counting)
{
    if (counting->threads)
        thread_counters_follow(counting->threads);
}

void counting_pause(struct counting *counting, bool paused)
{
    if (counting->threads)
        thread_counters_enable(counting->threads, !paused);
}

void counting_begin_segment(struct counting *counting)
{
    if (counting->threads)
        thread_counters_carry_ids(counting->threads);
}

void counting_note_losses(struct counting *counting)
{
    if (counting->threads) /* sampling was given up, so what the rings lost was not ours */
        return;
    if (counting->lost_count)
        session_note(counting->session, NOTE_TOPDOWN_LOST,
                     "the kernel dropped %s records from the rings of the top-down samples, so "
                     "figures by thread and by function miss part of the run; the totals are "
                     "whole. Record with a lower -F or a higher 'ulimit -l'",
                     format_count(counting->lost_count).text);
    if (counting->throttled_ns)
        session_note(counting->session, NOTE_TOPDOWN_THROTTLED,
                     "the kernel paused the top-down samples for %s, and their cycle counter with "
                     "them, so figures may be skewed. Raise kernel.perf_event_max_sample_rate",
                     format_duration(counting->throttled_ns).text);
    counting->lost_count = counting->throttled_ns = 0;
}
