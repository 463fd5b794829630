#include "common/import/perf/perf.h"

#include "common/cli/units.h"
#include "common/import/perf/accesses.h"
#include "common/import/perf/description.h"
#include "common/import/perf/gaps.h"
#include "common/import/perf/modules.h"
#include "common/import/perf/operations.h"
#include "common/import/perf/order.h"
#include "common/import/perf/samples.h"

#include <inttypes.h>

struct perf_import {
    struct conversion *conversion;
    struct perf_survey survey;
    struct perf_modules modules;
    struct perf_samples samples;
    struct perf_operations operations;
    struct perf_accesses accesses;
    struct perf_gaps gaps;
    struct record_stream stream;
    uint64_t time_ns; /* of the last record that had one */
    uint64_t malformed_count;
};

static void import_deinit(struct perf_import *import)
{
    record_stream_deinit(&import->stream);
    perf_gaps_deinit(&import->gaps);
    perf_accesses_deinit(&import->accesses);
    perf_operations_deinit(&import->operations);
    perf_samples_deinit(&import->samples);
    perf_modules_deinit(&import->modules);
    perf_survey_deinit(&import->survey);
}

static bool follow_mapping(struct tracker *tracker, const struct ring_record *record)
{
    struct mapping_event mapping;
    if (!parse_mapping(record, &mapping) || mapping.start + mapping.size < mapping.start)
        return record_mode(record) == PERF_RECORD_MISC_KERNEL;
    if (record_mode(record) == PERF_RECORD_MISC_USER && mapping.size)
        tracker_on_mapping(tracker, &mapping);
    return true;
}

/* Kernels before 3.16 do not tell an exec from a new name. */
static bool follow_name(struct tracker *tracker, const struct file_event *event,
                        const struct ring_record *record)
{
    struct name_change change;
    if (!parse_name_change(record, &change))
        return false;
    if (!event->attr.comm_exec && !change.exec && change.pid == change.tid)
        tracker_renew_thread(tracker, change.pid, change.tid);
    tracker_on_name(tracker, change.pid, change.tid, change.name, change.exec);
    return true;
}

/* perf makes up a fork for each task that was there before it, and then gives its own mappings. */
static bool follow_task(struct tracker *tracker, const struct ring_record *record)
{
    struct task_change task;
    if (!parse_task_change(record, &task))
        return false;
    if (record->type == PERF_RECORD_EXIT)
        tracker_on_exit(tracker, task.pid, task.tid);
    else if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC))
        tracker_on_fork(tracker, task.pid, task.tid, task.parent_pid, task.parent_tid);
    return true;
}

/* False if it is malformed. */
static bool follow(struct perf_import *import, const struct file_event *event,
                   const struct ring_record *record)
{
    struct tracker *tracker = import->samples.stacks.tracker;
    struct perf_switches *switches = import->samples.switches;
    perf_operations_on_record(&import->operations, event, record, import->time_ns);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return perf_samples_add(&import->samples, event, record, import->time_ns);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return !record_maps_code(record) || follow_mapping(tracker, record);
    case PERF_RECORD_COMM:
        return follow_name(tracker, event, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        perf_switches_on_record(switches, record, import->time_ns);
        return follow_task(tracker, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        perf_switches_on_record(switches, record, import->time_ns);
        return true;
    case PERF_RECORD_LOST:
        perf_switches_on_lost(switches, perf_gaps_on_lost(&import->gaps, record));
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        perf_gaps_on_lost(&import->gaps, record);
        return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        perf_gaps_on_throttle(&import->gaps, record);
        return true;
    default:
        return true;
    }
}

static void deliver(void *context, struct bytes bytes)
{
    struct perf_import *import = context;
    struct ring_record record;
    const struct file_event *event = file_events_decode(&import->survey.events, bytes, &record);
    if (event && record_clock_ns(&record) >= MAX(import->survey.first_clock_ns, 1))
        import->time_ns = record.clock_ns - import->survey.first_clock_ns;
    import->malformed_count += !event || !follow(import, event, &record);
    if (event)
        perf_accesses_on_record(&import->accesses, event, &record, import->time_ns);
    record_stream_touch(&import->stream, bytes.size);
}

/* Where only the samples have times, the order of the file is the best that is known. */
static uint64_t turn_of(const struct perf_import *import, struct bytes bytes)
{
    struct ring_record record;
    const struct file_event *event = file_events_decode(&import->survey.events, bytes, &record);
    return event && event->attr.sample_id_all ? record.clock_ns : 0;
}

static void read_records(struct perf_import *import)
{
    struct record_order order = {deliver, import};
    record_stream_init(&import->stream, import->conversion->file, import->survey.container.records);
    for (struct stored_record record; record_stream_next(&import->stream, &record);) {
        const uint32_t type = record_header(record.bytes).type;
        if (type == TOOL_FINISHED_ROUND)
            record_order_end_round(&order);
        else if (type && type <= KERNEL_LAST_KNOWN)
            record_order_add(&order, &record, turn_of(import, record.bytes));
    }
    record_order_finish(&order);
    if (order.late_count)
        conversion_note(import->conversion, "perf-out-of-order",
                        "%" PRIu64
                        " records lay too far out of order to be sorted, so some samples "
                        "may have the wrong thread name or module. Record with a smaller -m",
                        order.late_count);
    if (import->malformed_count)
        conversion_note(import->conversion, "import-unused",
                        "%s %s malformed or of no known event, and left out",
                        format_counted(import->malformed_count, "records").text,
                        import->malformed_count == 1 ? "is" : "are");
}

/* perf does not measure CPU time. A clock that missed nothing adds up to it. */
static struct status_record status_of(const struct perf_import *import, enum scope scope)
{
    struct status_record status = conversion_blank_status();
    status.time_ns = import->survey.last_clock_ns - import->survey.first_clock_ns;
    status.lost_samples = perf_gaps_lost_samples(&import->gaps);
    status.throttled_ns = import->gaps.throttled_ns;
    if (import->samples.busy_clock_ns && scope == SCOPE_ALL && !status.lost_samples &&
        !import->gaps.throttle_count)
        status.cpu_time_ns = import->samples.busy_clock_ns;
    return status;
}

static struct error *convert(struct conversion *conversion)
{
    CLEANUP(import_deinit) struct perf_import import = {.conversion = conversion};
    struct perf_survey *survey = &import.survey;
    TRY(perf_survey_init(survey, conversion->file));
    const struct header_record header = perf_header(survey);
    conversion_add_header(conversion, &perf_format, header);
    perf_define_events(survey, conversion->builder);
    perf_note_omissions(survey, conversion);

    conversion->places.debuginfod = true; /* without a binary, nothing can be unwound through it */
    import.modules = (struct perf_modules){conversion, survey};
    perf_samples_init(&import.samples, conversion, survey, perf_modules_finder(&import.modules),
                      header.arch);
    perf_operations_init(&import.operations, conversion, survey, import.samples.stacks.tracker);
    perf_accesses_init(&import.accesses, survey, import.samples.stacks.tracker,
                       &import.operations.sink);
    read_records(&import);
    const struct status_record status = status_of(&import, header.scope);
    perf_operations_finish(&import.operations, status.time_ns);
    perf_accesses_finish(&import.accesses);
    perf_samples_finish(&import.samples, status.time_ns);
    perf_modules_note_unverified(&import.modules);
    if (import.gaps.throttle_count)
        conversion_note(conversion, "perf-throttled",
                        "the kernel paused sampling %s, for %s in all, so busy "
                        "stretches have too few samples. Record at a lower rate",
                        format_counted(import.gaps.throttle_count, "times").text,
                        format_duration(status.throttled_ns).text);
    return conversion_finish(conversion, &status, !survey->container.is_cut && !survey->problem);
}

const struct import_format perf_format = {"perf.data", EMBED_LINES, perf_container_recognise,
                                          convert};
