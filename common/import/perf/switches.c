#include "common/import/perf/switches.h"

#include "common/base/text.h"
#include "common/ledger/ledger.h"

#define IDLE_TID 0
#define DEAD_TID UINT32_MAX
#define SLEEPING_STATES 0xff /* in prev_state; the bit above them marks a preemption */

struct switched_thread {
    bool is_off_cpu, was_preempted, has_exited;
    uint32_t thread, stack;
    uint64_t since_ns;
    uint64_t loss_count; /* when it left the CPU */
};

struct perf_switches {
    const struct perf_survey *survey;
    struct tracker *tracker;
    struct ledger *ledger;
    VECTOR(struct switched_thread) threads;
    struct id_map by_tid; /* to an index plus 1 */
    uint64_t loss_count;
};

static bool is_switch_tracepoint(const struct file_event *event)
{
    return event->attr.type == PERF_TYPE_TRACEPOINT &&
           string_starts_with(event->name, "sched:sched_switch");
}

static bool samples_switches(const struct file_event *event)
{
    return is_switch_tracepoint(event) || (event->attr.type == PERF_TYPE_SOFTWARE &&
                                           event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES);
}

static bool tells_every_switch(const struct file_event *event)
{
    const uint64_t needed = PERF_SAMPLE_RAW | PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
    return is_switch_tracepoint(event) && !event->attr.freq && event->attr.sample_period == 1 &&
           (event->attr.sample_type & needed) == needed;
}

/* Why the switches that the file has make no waits; NULL if they do, and "" if it has none. */
static const char *find_obstacle(const struct perf_survey *survey)
{
    bool has_samples = false, has_all_switches = false;
    size_t most_ids = 0;
    VECTOR_EACH (event, &survey->events.all) {
        has_samples |= event->has_samples && is_switch_tracepoint(event);
        has_all_switches |= event->has_samples && tells_every_switch(event);
        most_ids = MAX(most_ids, event->id_count);
    }
    if (!survey->has_switch_records && !has_samples)
        return "";
    if (most_ids && most_ids < survey->facts.cpu_count && survey->is_system_wide)
        return "only some CPUs were recorded, and a thread may have run on the others. Leave -C "
               "out";
    if (survey->has_switch_records ||
        (has_all_switches && survey->is_system_wide && survey->facts.switch_format.is_known))
        return NULL;
    return "the samples do not tell when a thread ran again. Add --switch-events to 'perf record'";
}

struct perf_switches *perf_switches_create(struct conversion *conversion,
                                           const struct perf_survey *survey,
                                           struct tracker *tracker)
{
    const char *obstacle = find_obstacle(survey);
    if (obstacle && *obstacle)
        conversion_note(conversion, "import-unused", "the context switches give no waits, as %s",
                        obstacle);
    if (obstacle)
        return NULL;
    struct perf_switches *switches = NEW(struct perf_switches);
    switches->survey = survey;
    switches->tracker = tracker;
    switches->ledger = ledger_create(builder_writer(conversion->builder), tracker);
    ledger_describe(switches->ledger, LOCK_MODE_SWITCHES, MEASURES_OFF_CPU);
    return switches;
}

void perf_switches_destroy(struct perf_switches *switches)
{
    if (!switches)
        return;
    ledger_destroy(switches->ledger);
    vector_deinit(&switches->threads);
    id_map_deinit(&switches->by_tid);
    free(switches);
}

static struct switched_thread *thread_of(struct perf_switches *switches, uint32_t tid)
{
    const uint32_t number =
        id_map_intern(&switches->by_tid, tid, (uint32_t)switches->threads.count + 1);
    return number > switches->threads.count ? vector_add(&switches->threads)
                                            : &switches->threads.items[number - 1];
}

/* Across a loss the thread may have run, so such a wait is dropped. */
static void end_wait(struct perf_switches *switches, struct switched_thread *thread,
                     uint64_t time_ns, bool open)
{
    if (thread->is_off_cpu && thread->loss_count == switches->loss_count &&
        time_ns >= thread->since_ns) {
        const uint64_t wait_ns = time_ns - thread->since_ns;
        ledger_add_wait(
            switches->ledger,
            &(struct ledger_wait){
                .reason = thread->was_preempted ? WAIT_RUNQUEUE : WAIT_OTHER,
                .thread = thread->thread,
                .stack = thread->stack,
                .start_ns = thread->since_ns,
                .times = {.wait_ns = wait_ns, .runqueue_ns = thread->was_preempted ? wait_ns : 0},
                .open = open});
    }
    thread->is_off_cpu = false;
    thread->stack = 0;
}

static void switch_in(struct perf_switches *switches, uint32_t tid, uint64_t time_ns)
{
    ledger_tick(switches->ledger, time_ns);
    end_wait(switches, thread_of(switches, tid), time_ns, false);
}

static void switch_out(struct perf_switches *switches, uint32_t pid, uint32_t tid, uint64_t time_ns,
                       bool preempted)
{
    struct switched_thread *thread = thread_of(switches, tid);
    if (tid == IDLE_TID || tid == DEAD_TID || thread->has_exited)
        return;
    *thread = (struct switched_thread){.is_off_cpu = true,
                                       .was_preempted = preempted,
                                       .thread = tracker_thread(switches->tracker, pid, tid),
                                       .stack = thread->is_off_cpu ? 0 : thread->stack,
                                       .since_ns = time_ns,
                                       .loss_count = switches->loss_count};
}

void perf_switches_on_record(struct perf_switches *switches, const struct ring_record *record,
                             uint64_t time_ns)
{
    struct task_change task;
    if (!switches)
        return;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        if (parse_task_change(record, &task))
            *thread_of(switches, task.tid) =
                (struct switched_thread){.has_exited = record->type == PERF_RECORD_EXIT};
    } else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        switch_out(switches, record->pid, record->tid, time_ns,
                   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    } else {
        switch_in(switches, record->tid, time_ns);
    }
}

static uint32_t field_at(struct bytes raw, uint32_t offset)
{
    struct cursor cursor = cursor_over(raw);
    cursor_bytes(&cursor, offset);
    return cursor_u32(&cursor);
}

/* The fields have the ids of the first pid namespace, which perf may not have been in. */
static void follow_tracepoint(struct perf_switches *switches, const struct perf_sample *sample)
{
    const struct switch_format *format = &switches->survey->facts.switch_format;
    const struct raw_stack *task = &sample->stack;
    if (field_at(sample->raw, format->previous_tid) == task->tid)
        switch_out(switches, task->pid, task->tid, sample->time_ns,
                   !(field_at(sample->raw, format->previous_state) & SLEEPING_STATES));
    switch_in(switches, field_at(sample->raw, format->next_tid), sample->time_ns);
}

void perf_switches_on_sample(struct perf_switches *switches, const struct file_event *event,
                             const struct perf_sample *sample, uint32_t stack)
{
    if (!switches)
        return;
    const bool is_source = !switches->survey->has_switch_records;
    if (is_source ? !tells_every_switch(event) : !samples_switches(event))
        return;
    struct switched_thread *thread = thread_of(switches, sample->stack.tid);
    thread->is_off_cpu = false; /* it runs, so any end of a wait was missed */
    thread->stack = file_event_has_stacks(event) ? stack : thread->stack;
    if (is_source)
        follow_tracepoint(switches, sample);
}

void perf_switches_on_lost(struct perf_switches *switches, uint64_t count)
{
    if (!switches)
        return;
    switches->loss_count++;
    ledger_add_lost(switches->ledger, count);
}

void perf_switches_finish(struct perf_switches *switches, uint64_t time_ns)
{
    if (!switches)
        return;
    VECTOR_EACH (thread, &switches->threads)
        end_wait(switches, thread, time_ns, true);
    ledger_flush(switches->ledger, time_ns);
}
