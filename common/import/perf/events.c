#include "common/import/perf/events.h"

#include "common/import/perf/layout.h"

#define FILE_EVENT_LIMIT 4096
#define EVENT_ID_LIMIT (4 * 1024 * 1024)

void file_events_deinit(struct file_events *events)
{
    vector_deinit(&events->all);
    id_map_deinit(&events->by_id);
}

struct error *file_events_add(struct file_events *events, struct bytes attr, struct bytes ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return error_failed("the description of an event is damaged. Record again");
    if (events->all.count == FILE_EVENT_LIMIT)
        return error_failed("it has over %d events. Record fewer", FILE_EVENT_LIMIT);
    struct file_event *event = vector_add(&events->all);
    memcpy(&event->attr, attr.data, MIN(attr.size, sizeof(event->attr)));
    event->id_count = ids.size / sizeof(uint64_t);
    size_t id_count = 0;
    VECTOR_EACH (each, &events->all)
        id_count += each->id_count;
    if (id_count > EVENT_ID_LIMIT)
        return error_failed("its events have over %d ids. Record fewer threads", EVENT_ID_LIMIT);
    for (struct cursor cursor = cursor_over(ids); cursor.left >= sizeof(uint64_t);)
        id_map_set(&events->by_id, cursor_u64(&cursor), (uint32_t)events->all.count);
    return NULL;
}

struct file_event *file_events_find(const struct file_events *events, uint64_t id)
{
    const uint32_t number = id_map_get(&events->by_id, id);
    return number ? &events->all.items[number - 1] : NULL;
}

/* perf sees to it that all events have the id at one place, if not the other fields. */
static uint64_t id_of(struct bytes bytes, const struct perf_event_attr *first)
{
    struct cursor body = record_body(bytes);
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER)) {
        struct ring_record record;
        return parse_record_of(bytes, first, &record) ? record.event_id : 0;
    }
    if (record_header(bytes).type == PERF_RECORD_SAMPLE)
        return cursor_u64(&body);
    cursor_bytes(&body, body.left - sizeof(uint64_t));
    return first->sample_id_all ? cursor_u64(&body) : 0;
}

struct file_event *file_events_decode(const struct file_events *events, struct bytes bytes,
                                      struct ring_record *record)
{
    if (!events->all.count)
        return NULL;
    struct file_event *event = events->all.items;
    const uint64_t id = events->all.count > 1 ? id_of(bytes, &event->attr) : 0;
    if (id) /* what perf makes up itself has none */
        event = file_events_find(events, id);
    return event && parse_record_of(bytes, &event->attr, record) ? event : NULL;
}

bool file_event_reads_counters(const struct file_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_READ && event->attr.read_format & PERF_FORMAT_ID;
}

bool file_event_is_dummy(const struct file_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

bool file_event_has_call_branches(const struct file_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
           event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool file_event_copies_stacks(const struct file_event *event)
{
    const uint64_t needed = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    return (event->attr.sample_type & needed) == needed;
}

bool file_event_has_stacks(const struct file_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || file_event_copies_stacks(event) ||
           file_event_has_call_branches(event);
}
