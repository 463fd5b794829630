#include "record/counters/set_reader.h"

#include "record/counters/group.h"
#include "record/perf/hub.h"

void set_reader_init(struct set_reader *reader, size_t members)
{
    *reader = (struct set_reader){.last.width = READING_COUNTS + members,
                                  .grown.width = READING_COUNTS + members};
}

void set_reader_deinit(struct set_reader *reader)
{
    count_table_deinit(&reader->last);
    count_table_deinit(&reader->grown);
}

/*
 * A task's enabled time comes from a clock of its own, as the groups cannot tell it: each CPU's
 * group claims all of it, and one that is not running when its task exits loses the last of it.
 */
struct error *set_reader_open(struct set_reader *reader, struct session *session,
                              const struct event_request *request)
{
    reader->session = session;
    TRY(session_open_events(session, request, &reader->set));
    if (targets_are_cpus(session))
        return NULL;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    attr_set_scope(&attr, SCOPE_USER);
    const struct event_request clock = {
        .name = "the task clock", .attrs = &attr, .attr_count = 1, .any_cpu = true};
    struct error *error = session_open_events(session, &clock, &reader->clock);
    if (error)
        event_set_stop(reader->set);
    return error;
}

void set_reader_stop(struct set_reader *reader)
{
    event_set_stop(reader->set);
    if (reader->clock)
        event_set_stop(reader->clock);
}

static void add_reading(void *context, const struct event_reading *totals)
{
    struct set_reader *reader = context;
    if (++reader->reading_count % GROUPS_BETWEEN_DRAINS == 0)
        session_drain(reader->session);
    uint64_t reading[READING_LIMIT] = {totals->enabled_ns, totals->running_ns};
    memcpy(reading + READING_COUNTS, totals->values,
           (reader->last.width - READING_COUNTS) * sizeof(*reading));
    count_table_advance(&reader->last, key_pair(totals->tid, (uint32_t)totals->cpu), reading);
    if (reading[READING_ENABLED_NS] || reading[READING_RUNNING_NS])
        count_table_add(&reader->grown, reader->clock ? ANY_CPU : (uint64_t)totals->cpu, reading);
}

static void add_time(void *sum_ns, const struct event_reading *totals)
{
    *(uint64_t *)sum_ns += totals->enabled_ns;
}

void set_reader_read(struct set_reader *reader)
{
    session_drain(reader->session);
    count_table_clear(&reader->grown);
    event_set_read(reader->set, add_reading, reader);
    if (!reader->clock)
        return;
    uint64_t clock_ns = 0;
    event_set_read(reader->clock, add_time, &clock_ns);
    const uint64_t grown_ns = clock_ns - MIN(clock_ns, reader->clock_ns);
    reader->clock_ns = clock_ns;
    if (grown_ns || reader->grown.keys.count)
        count_table_find(&reader->grown, ANY_CPU)[READING_ENABLED_NS] = grown_ns;
}
