#include "common/import/perf/accesses.h"

#include "common/operations/data_source.h"

#define PENDING_LIMIT 16384

bool file_event_has_accesses(const struct file_event *event)
{
    const uint64_t needed = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    return (event->attr.sample_type & needed) == needed;
}

static void take(void *context, enum access_source source, const struct access_row *row,
                 const struct operation_origin *origin)
{
    struct perf_accesses *accesses = context;
    accesses->has_any = true;
    access_sink_add(&accesses->sink,
                    (struct pending_access){*row, source, .pid = origin->pid, .tid = origin->tid},
                    0);
    if (accesses->sink.pending.count >= PENDING_LIMIT)
        access_sink_write(&accesses->sink);
}

void perf_accesses_init(struct perf_accesses *accesses, const struct perf_survey *survey,
                        struct tracker *tracker, struct operation_sink *operations)
{
    *accesses = (struct perf_accesses){operations->source ? survey : NULL, {{tracker}}};
    operations->take_access = take;
    operations->taker = accesses;
    VECTOR_EACH (event, &survey->events.all)
        if (event->has_samples && file_event_has_accesses(event))
            accesses->survey = survey;
}

void perf_accesses_deinit(struct perf_accesses *accesses)
{
    access_sink_deinit(&accesses->sink);
}

static void on_sample(struct perf_accesses *accesses, const struct file_event *event,
                      const struct ring_record *record, uint64_t time_ns)
{
    struct tracker *tracker = accesses->sink.spaces.tracker;
    struct perf_sample sample;
    if (!file_event_has_accesses(event) || survey_is_ibs(accesses->survey, event) ||
        !record->data_address || !parse_sample(record, &event->attr, &sample) ||
        sample.stack.in_guest)
        return;
    const struct sampled_operation operation = {.ip = sample.stack.ip,
                                                .in_kernel = sample.stack.in_kernel};
    const struct operation_origin origin = {.pid = record->pid, .tid = record->tid};
    struct access_row row = access_of_data_source(sample.data_source);
    if (!row.flags)
        return;
    row.time_ns = time_ns;
    row.thread = tracker_thread(tracker, record->pid, record->tid);
    row.cpu = event->attr.sample_type & PERF_SAMPLE_CPU ? record->cpu : NOT_MEASURED;
    row.stack = operation_stack(tracker, &operation, &origin);
    row.address = record->data_address;
    row.latency_cycles = sample.latency_cycles ?: NOT_MEASURED;
    row.weight = sample.period ?: NOT_MEASURED;
    row.node = row.cpu_node = NOT_MEASURED;
    take(accesses,
         event->attr.type && event->attr.type == accesses->survey->facts.ibs_type
             ? ACCESS_FROM_IBS
             : ACCESS_FROM_EVENT,
         &row, &origin);
}

void perf_accesses_on_record(struct perf_accesses *accesses, const struct file_event *event,
                             const struct ring_record *record, uint64_t time_ns)
{
    struct data_spaces *spaces = &accesses->sink.spaces;
    struct mapping_event mapping;
    struct task_change task;
    if (!accesses->survey)
        return;
    if (record->type == PERF_RECORD_SAMPLE) {
        on_sample(accesses, event, record, time_ns);
    } else if (record->type == PERF_RECORD_FORK) {
        if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC) && parse_task_change(record, &task))
            data_spaces_on_fork(spaces, task.pid, task.parent_pid);
    } else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
               record_mode(record) == PERF_RECORD_MISC_USER && parse_mapping(record, &mapping) &&
               mapping.start + mapping.size > mapping.start) {
        data_spaces_on_mapping(spaces, &mapping);
        if (record_maps_code(record))
            data_spaces_doubt_images(spaces, mapping.pid);
    }
}

void perf_accesses_finish(struct perf_accesses *accesses)
{
    if (!accesses->has_any)
        return;
    writer_add(builder_writer(tracker_builder(accesses->sink.spaces.tracker)), &data_capture_schema,
               &(struct data_capture_record){accesses->survey->facts.line_bytes ?: NOT_MEASURED,
                                             NOT_MEASURED});
    access_sink_end_segment(&accesses->sink);
}
