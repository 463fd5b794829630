#include "common/import/perf/operations.h"

#include "common/cli/units.h"
#include "common/operations/ibs.h"

#include <inttypes.h>

#define INTERVAL_NS (500 * NS_PER_MS)
#define NOBODY UINT32_MAX
#define SPE_PERIOD_MASK UINT64_C(0xffffff00) /* the driver drops the rest */

static enum branch_filter filter_of(const struct perf_survey *survey,
                                    const struct file_event *event)
{
    VECTOR_EACH (each, &survey->events.all) /* a recording has one source of branches */
        if (each->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
            !file_event_has_call_branches(each))
            return KEEPS_NO_FAIR_SHARE;
    if (survey_is_ibs(survey, event))
        return event->attr.config & IBS_ONLY_L3_MISSES ? KEEPS_NO_FAIR_SHARE : KEEPS_ALL_BRANCHES;
    const uint64_t events = event->attr.config1 & ~(uint64_t)SPE_RETIRED;
    const uint64_t least_latency = event->attr.config2;
    if (least_latency || events & ~(uint64_t)SPE_MISPREDICTED)
        return KEEPS_NO_FAIR_SHARE;
    return events ? KEEPS_MISPREDICTS : KEEPS_ALL_BRANCHES;
}

void perf_operations_init(struct perf_operations *operations, struct conversion *conversion,
                          struct perf_survey *survey, struct tracker *tracker)
{
    *operations = (struct perf_operations){conversion, survey};
    VECTOR_EACH (event, &survey->events.all)
        if (!operations->event && (survey_is_spe(survey, event) || survey_is_ibs(survey, event)))
            operations->event = event;
    if (!operations->event)
        return;
    operations->midr = strtoull(survey->facts.cpu_id ?: "", NULL, 16);
    operations->sink = (struct operation_sink){
        .tracker = tracker,
        .writer = builder_writer(conversion->builder),
        .source = survey_is_spe(survey, operations->event) ? BRANCH_SOURCE_SPE : BRANCH_SOURCE_IBS,
        .filter = filter_of(survey, operations->event),
        .access_stride = 1};
}

void perf_operations_deinit(struct perf_operations *operations)
{
    operation_sink_deinit(&operations->sink);
    id_map_deinit(&operations->pids);
    id_map_deinit(&operations->running_tids);
}

static void write_interval(struct perf_operations *operations, uint64_t to_ns)
{
    operation_sink_write(
        &operations->sink,
        (struct branch_sites_record){operations->from_ns, to_ns, .instructions = NOT_MEASURED});
}

static void add(struct perf_operations *operations, const struct sampled_operation *operation,
                const struct operation_origin *origin)
{
    const uint64_t start_ns = origin->time_ns - origin->time_ns % INTERVAL_NS;
    if (start_ns != operations->from_ns) {
        write_interval(operations, operations->from_ns + INTERVAL_NS);
        operations->from_ns = start_ns;
    }
    operation_sink_add(&operations->sink, operation, origin);
}

/* The CPU's own word first. A trace has its thread only if it is not a CPU's. */
static struct operation_origin origin_of(struct perf_operations *operations,
                                         const struct perf_trace *trace)
{
    const struct perf_survey *survey = operations->survey;
    const uint32_t running = id_map_get(&operations->running_tids, trace->cpu);
    const uint32_t tid = trace->next.tid ?: running ? running - 1 : trace->tid;
    const uint64_t clock_ns =
        MIN(MAX(trace->next_clock_ns, survey->first_clock_ns), survey->last_clock_ns);
    operations->ownerless_count += tid == NOBODY;
    return (struct operation_origin){
        .pid = id_map_get(&operations->pids, tid) ?: tid,
        .tid = tid,
        .cpu = trace->cpu,
        .time_ns = clock_ns - survey->first_clock_ns,
        .weight = operations->event->attr.sample_period & SPE_PERIOD_MASK ?: NOT_MEASURED};
}

static void add_traced(void *context, const struct perf_trace *trace)
{
    struct perf_operations *operations = context;
    struct operation_sink *sink = &operations->sink;
    const struct sampled_operation *operation = &trace->next;
    const struct operation_origin origin = origin_of(operations, trace);
    add(operations, operation, &origin);
    if (!operation->retired || !operations->event->recorded_as)
        return;
    const uint32_t thread = tracker_thread(sink->tracker, origin.pid, origin.tid);
    writer_add_sample(
        sink->writer,
        &(struct sample){.time_ns = origin.time_ns,
                         .period = origin.weight == NOT_MEASURED ? 1 : origin.weight,
                         .data_address = operation->access.address,
                         .event = operations->event->recorded_as,
                         .thread = thread,
                         .cpu = origin.cpu,
                         .stack = operation_stack(sink->tracker, operation, &origin)});
}

static void take_traces(struct perf_operations *operations, uint64_t clock_ns)
{
    perf_traces_take(&operations->survey->traces, operations->midr, clock_ns, add_traced,
                     operations);
}

static void note_running(struct perf_operations *operations, uint32_t cpu, uint32_t pid,
                         uint32_t tid)
{
    if (pid && tid != NOBODY)
        id_map_set(&operations->pids, tid, pid);
    if (cpu != CPU_UNKNOWN && tid != NOBODY)
        id_map_set(&operations->running_tids, cpu, tid + 1);
}

static void follow_threads(struct perf_operations *operations, const struct file_event *event,
                           const struct ring_record *record)
{
    const uint32_t cpu = event->attr.sample_type & PERF_SAMPLE_CPU ? record->cpu : CPU_UNKNOWN;
    const bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    const bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    struct cursor body = cursor_over(record->body);
    const uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body);
    struct task_change task;
    if (is_switch && !is_out)
        note_running(operations, cpu, record->pid, record->tid);
    else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
             record->type == PERF_RECORD_ITRACE_START)
        note_running(operations, cpu, pid, tid);
    else if (record->type == PERF_RECORD_COMM)
        note_running(operations, CPU_UNKNOWN, pid, tid);
    else if (record->type == PERF_RECORD_FORK && parse_task_change(record, &task))
        note_running(operations, CPU_UNKNOWN, task.pid, task.tid);
}

static void on_spe_record(struct perf_operations *operations, const struct file_event *event,
                          const struct ring_record *record)
{
    const bool has_no_times = !operations->survey->last_clock_ns;
    if (record_clock_ns(record))
        take_traces(operations, record->clock_ns);
    else if (has_no_times && record->type == PERF_RECORD_EXIT)
        take_traces(operations, UINT64_MAX);
    follow_threads(operations, event, record);
    struct trace_chunk chunk;
    operations->gap_count +=
        record->type == PERF_RECORD_AUX && parse_trace_chunk(record, &chunk) && chunk.was_cut;
}

static void on_ibs_sample(struct perf_operations *operations, const struct file_event *event,
                          const struct ring_record *record, uint64_t time_ns)
{
    struct perf_sample sample;
    struct sampled_operation operation;
    if (!parse_sample(record, &event->attr, &sample) || sample.stack.in_guest ||
        !ibs_decode(sample.raw, &operation))
        return;
    const struct operation_origin origin = {
        .pid = record->pid,
        .tid = record->tid,
        .cpu = event->attr.sample_type & PERF_SAMPLE_CPU ? record->cpu : CPU_UNKNOWN,
        .time_ns = time_ns,
        .weight = event->attr.config & IBS_COUNTS_OPERATIONS ? sample.period : NOT_MEASURED};
    add(operations, &operation, &origin);
}

void perf_operations_on_record(struct perf_operations *operations, const struct file_event *event,
                               const struct ring_record *record, uint64_t time_ns)
{
    if (operations->sink.source == BRANCH_SOURCE_SPE)
        on_spe_record(operations, event, record);
    else if (event == operations->event && record->type == PERF_RECORD_SAMPLE)
        on_ibs_sample(operations, event, record, time_ns);
}

static void note_gaps(const struct perf_operations *operations)
{
    const uint64_t damaged_count = perf_traces_damaged_count(&operations->survey->traces);
    if (damaged_count || operations->gap_count)
        conversion_note(operations->conversion, NOTE_BRANCHES_LOST,
                        "the SPE trace has %s and %s, so "
                        "counts may be low. Record with a larger -c",
                        format_counted(operations->gap_count, "gaps").text,
                        format_counted(damaged_count, "damaged records").text);
    if (operations->ownerless_count)
        conversion_note(operations->conversion, "import-unused",
                        "%" PRIu64 " SPE records belong to no known thread, so their user code has "
                        "no names. Record with ts_enable=1 and --switch-events",
                        operations->ownerless_count);
}

void perf_operations_finish(struct perf_operations *operations, uint64_t time_ns)
{
    const struct operation_sink *sink = &operations->sink;
    if (!operations->event)
        return;
    if (sink->source == BRANCH_SOURCE_SPE)
        take_traces(operations, UINT64_MAX);
    write_interval(operations,
                   MIN(MAX(time_ns, operations->from_ns + 1), operations->from_ns + INTERVAL_NS));
    note_gaps(operations);
    if (!sink->branch_count) {
        if (sink->filter == KEEPS_NO_FAIR_SHARE)
            conversion_note(operations->conversion, "import-unused",
                            "the branches among the sampled operations were left out, as a filter "
                            "chose them or the file has branch stacks. Record without either");
        return;
    }
    writer_add(sink->writer, &branch_source_schema, &(struct branch_source_record){sink->source});
    if (sink->source == BRANCH_SOURCE_IBS &&
        !(operations->event->attr.config & IBS_COUNTS_OPERATIONS))
        conversion_note(operations->conversion, NOTE_BRANCH_ENTRIES,
                        "IBS picked its operations by cycles, so branch counts are samples, and "
                        "favour the slow ones. Record ibs_op/cnt_ctl=1/ for estimates");
}
