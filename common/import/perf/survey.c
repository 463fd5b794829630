#include "common/import/perf/survey.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/import/perf/stream.h"

#define KERNEL_MAPPING "[kernel.kallsyms]"
#define UPDATE_OF_NAME 2
#define KSYMBOL_IS_REMOVED 1

void perf_survey_deinit(struct perf_survey *survey)
{
    perf_traces_deinit(&survey->traces);
    recorded_kernel_deinit(&survey->kernel);
    file_events_deinit(&survey->events);
    perf_facts_deinit(&survey->facts);
}

static const char *keep(struct perf_survey *survey, const char *text)
{
    return perf_facts_keep(&survey->facts, (struct bytes){(const uint8_t *)text, strlen(text)});
}

/* The image's mapping is named after a symbol, and has that symbol's address as its offset. */
static void see_kernel_mapping(struct perf_survey *survey, const struct mapping_event *mapping)
{
    struct recorded_kernel *kernel = &survey->kernel;
    if (string_starts_with(mapping->path, KERNEL_MAPPING)) {
        kernel->reference = keep(survey, mapping->path + strlen(KERNEL_MAPPING));
        kernel->reference_address = mapping->file_offset;
        if (mapping->build_id.size)
            survey->facts.kernel_build_id = (struct bytes){
                arena_copy(&survey->facts.arena, mapping->build_id.data, mapping->build_id.size),
                mapping->build_id.size};
    } else if (mapping->path[0] == '[' || strstr(path_basename(mapping->path), ".ko")) {
        recorded_kernel_add_module(kernel, mapping->path, mapping->start, mapping->size,
                                   mapping->build_id.size
                                       ? mapping->build_id
                                       : perf_facts_build(&survey->facts, mapping->path).id);
    }
}

static void see_mapping(struct perf_survey *survey, const struct ring_record *record)
{
    struct mapping_event mapping;
    if (!parse_mapping(record, &mapping))
        return;
    if (record_mode(record) == PERF_RECORD_MISC_KERNEL)
        see_kernel_mapping(survey, &mapping);
    else if (!survey->first_binary && mapping.path[0] == '/' && !mapping_is_anonymous(mapping.path))
        survey->first_binary = keep(survey, mapping.path);
}

static void see_kernel_symbol(struct perf_survey *survey, const struct ring_record *record)
{
    struct cursor cursor = cursor_over(record->body);
    const uint64_t start = cursor_u64(&cursor), size = cursor_u32(&cursor);
    cursor_bytes(&cursor, sizeof(uint16_t)); /* its kind */
    if (!(cursor_u16(&cursor) & KSYMBOL_IS_REMOVED) && cursor.left)
        recorded_kernel_add_program(&survey->kernel, cursor_rest(&cursor), start, size);
}

static void see_name(struct perf_survey *survey, const struct ring_record *record)
{
    struct name_change change;
    if (!parse_name_change(record, &change))
        return;
    if (change.exec && !survey->first_exec)
        survey->first_exec = keep(survey, change.name);
    if (!survey->first_name) {
        survey->first_name = keep(survey, change.name);
        survey->first_pid = change.pid;
    }
}

static void see_counter(void *context, uint64_t event_id, uint64_t value)
{
    struct file_event *event = file_events_find(context, event_id);
    if (event && value)
        event->has_samples = true;
}

static void see_sample(struct perf_survey *survey, struct file_event *event,
                       const struct ring_record *record)
{
    event->has_samples = true;
    survey->is_system_wide |= event->attr.sample_type & PERF_SAMPLE_TID && !record->tid;
    struct perf_sample sample;
    if (!(file_event_reads_counters(event) || file_event_has_call_branches(event)) ||
        !parse_sample(record, &event->attr, &sample))
        return;
    parse_each_counter(sample.read, event->attr.read_format, see_counter, &survey->events);
    event->deepest_branch_stack =
        MAX(event->deepest_branch_stack, sample.branches.size / sizeof(struct perf_branch_entry));
}

static void see_kernel_record(struct perf_survey *survey, struct bytes bytes)
{
    struct ring_record record;
    struct file_event *event = file_events_decode(&survey->events, bytes, &record);
    if (!event)
        return;
    const uint64_t clock_ns = record_clock_ns(&record);
    if (clock_ns && (!survey->first_clock_ns || clock_ns < survey->first_clock_ns))
        survey->first_clock_ns = clock_ns;
    survey->last_clock_ns = MAX(survey->last_clock_ns, clock_ns);
    if (record.type == PERF_RECORD_SAMPLE)
        see_sample(survey, event, &record);
    else if (record_maps_code(&record))
        see_mapping(survey, &record);
    else if (record.type == PERF_RECORD_COMM)
        see_name(survey, &record);
    else if (record.type == KERNEL_KSYMBOL)
        see_kernel_symbol(survey, &record);
    else if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE)
        survey->has_switch_records |= clock_ns != 0;
}

static struct error *see_attr(struct perf_survey *survey, struct cursor body)
{
    struct cursor fields = body;
    cursor_bytes(&fields, sizeof(uint32_t)); /* its type */
    const struct bytes attr = cursor_bytes(&body, cursor_u32(&fields) ?: PERF_ATTR_SIZE_VER0);
    return file_events_add(&survey->events, attr, cursor_rest(&body));
}

static void see_event_update(struct perf_survey *survey, struct cursor body)
{
    const uint64_t kind = cursor_u64(&body);
    struct file_event *event = file_events_find(&survey->events, cursor_u64(&body));
    if (event && kind == UPDATE_OF_NAME && body.left)
        event->name = perf_facts_keep(&survey->facts, cursor_rest(&body));
}

static struct error *see_tool_record(struct perf_survey *survey, const struct stored_record *record)
{
    const uint32_t type = record_header(record->bytes).type;
    struct cursor body = record_body(record->bytes);
    if (type == TOOL_ATTR && survey->container.is_pipe)
        return see_attr(survey, body);
    if (type == TOOL_FEATURE) {
        const uint64_t feature = cursor_u64(&body);
        perf_facts_add_feature(&survey->facts, feature, cursor_rest(&body));
    } else if (type == TOOL_TRACING_DATA) {
        perf_facts_add_feature(&survey->facts, FEATURE_TRACING_DATA, record->appendix);
    } else if (type == TOOL_BUILD_ID) {
        perf_facts_add_build(&survey->facts, record->bytes);
    } else if (type == TOOL_EVENT_UPDATE) {
        see_event_update(survey, body);
    } else if (type == TOOL_THREAD_MAP) { /* "any thread" is one with the id -1 */
        survey->is_system_wide |= cursor_u64(&body) == 1 && cursor_u32(&body) == UINT32_MAX;
    }
    perf_traces_see(&survey->traces, record, survey->last_clock_ns);
    survey->has_hardware_trace |= type == TOOL_AUXTRACE && !survey->traces.are_spe;
    survey->has_counter_totals |= type == TOOL_STAT;
    return NULL;
}

static struct error *see_records(struct perf_survey *survey, struct input_file *file)
{
    CLEANUP(record_stream_deinit) struct record_stream stream;
    record_stream_init(&stream, file, survey->container.records);
    for (struct stored_record record; record_stream_next(&stream, &record);) {
        const uint32_t type = record_header(record.bytes).type;
        if (type && type <= KERNEL_LAST_KNOWN)
            see_kernel_record(survey, record.bytes);
        else if (type >= TOOL_FIRST && type <= TOOL_LAST_KNOWN)
            TRY(see_tool_record(survey, &record));
        else if (!survey->unknown_count++)
            survey->unknown_type = type;
        if (perf_container_recognise((struct bytes){stream.stored.next, stream.stored.left}))
            return perf_container_refuse_joined();
    }
    survey->problem = stream.problem;
    return NULL;
}

static struct error *check_usable(const struct perf_survey *survey)
{
    if (survey->facts.is_directory)
        return error_failed("'perf record --threads' left its samples in other files, which is "
                            "not supported. Record without that option");
    if (!survey->events.all.count)
        return error_failed("this perf.data file describes no event%s%s. Copy or record it again",
                            survey->problem ? ", as " : "", survey->problem ?: "");
    if (survey->has_counter_totals)
        return error_failed("this perf.data file holds the counts of 'perf stat record', and no "
                            "samples. Read it with 'perf stat report'");
    return NULL;
}

struct error *perf_survey_init(struct perf_survey *survey, struct input_file *file)
{
    *survey = (struct perf_survey){0};
    TRY(perf_container_open(&survey->container, file->bytes, &survey->events, &survey->facts));
    TRY(see_records(survey, file));
    TRY(check_usable(survey));
    VECTOR_EACH (event, &survey->events.all)
        event->has_samples |= survey_is_spe(survey, event);
    survey->kernel.release = survey->facts.kernel;
    survey->kernel.build_id = survey->facts.kernel_build_id;
    survey->kernel_is_assumed = !survey->kernel.build_id.size &&
                                perf_facts_are_of_this_host(&survey->facts) &&
                                recorded_kernel_take_for_running(&survey->kernel);
    recorded_kernel_finish(&survey->kernel);
    return NULL;
}
