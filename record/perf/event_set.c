/* A request, completed into what the kernel is given; and the reading of its counters. */
#include "record/perf/hub_private.h"

#include <errno.h>
#include <unistd.h>

#define READ_ATTEMPTS 4
/*
 * The kernel cuts a stack so that its record just fits in 64 KiB. Linux 6.12 still forgets the
 * fields that follow the stack, and the record's size then wraps around.
 */
#define STACK_BEFORE_OTHER_FIELDS_BYTES (60 * KIB)

static void ask_for_stacks(struct perf_event_attr *attr, enum call_graph call_graph,
                           uint32_t stack_bytes)
{
    /* Whatever the call graph: collectors find a call's first argument in the registers. */
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = HOST_ARCH->sample_mask;
    if (call_graph != CALL_GRAPH_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (call_graph == CALL_GRAPH_DWARF) {
        if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
            stack_bytes = MIN(stack_bytes, STACK_BEFORE_OTHER_FIELDS_BYTES);
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = stack_bytes & ~UINT32_C(7);
    }
}

static void complete_attr(struct perf_event_attr *attr, const struct event_request *request,
                          enum call_graph call_graph)
{
    attr->size = sizeof(*attr);
    attr->watermark = attr->wakeup_events = 0;
    if (!(attr->sample_type & PERF_SAMPLE_READ))
        attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                            (request->attr_count > 1 ? PERF_FORMAT_GROUP : 0);
    if (request->ring == RING_NONE)
        return;
    attr->sample_type &= SAMPLE_TYPE_KNOWN;
    attr_join_rings(attr);
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (request->stack_bytes && attr->sample_period)
        ask_for_stacks(attr, call_graph, request->stack_bytes);
}

/* A task may be mapped or named on one CPU and sampled on another, so all follow the tasks. */
static bool is_wanted(const struct hub *hub, const struct event_request *request, uint32_t cpu)
{
    return cpus_include(request->cpus, cpu) &&
           (request->ring == RING_TASKS || cpus_include(hub->settings.chosen_cpus, cpu));
}

struct event_set *event_set_create(struct hub *hub, const struct event_request *request)
{
    struct perf_event_attr *attrs = NEW_ARRAY(struct perf_event_attr, request->attr_count);
    for (size_t i = 0; i < request->attr_count; i++) {
        attrs[i] = request->attrs[i];
        complete_attr(&attrs[i], request, hub->settings.call_graph);
    }
    struct event_set *set = NEW(struct event_set);
    *set = (struct event_set){.hub = hub, .index = (uint32_t)hub->sets.count, .request = *request};
    set->request.name = string_copy(request->name);
    set->request.filter = request->filter ? string_copy(request->filter) : NULL;
    set->request.attrs = attrs;
    set->request.cpus = NULL;
    set->stands_by = request->stands_by;
    if (request->filtered_in_kernel && attrs[0].type != PERF_TYPE_SOFTWARE)
        set->roster_slot = ++hub->roster_slot_count;
    set->shows_owner = request->ring != RING_NONE && !request->filtered_in_kernel &&
                       (attrs[0].type != PERF_TYPE_TRACEPOINT || request->fires_in_owner);
    for (uint32_t i = 0; i < hub->settings.cpus->count; i++)
        if (is_wanted(hub, request, hub->settings.cpus->items[i]))
            vector_push(&set->cpu_positions, i);
    return set;
}

void event_set_destroy(struct event_set *set)
{
    free((void *)set->request.name);
    free((void *)set->request.filter);
    free((void *)set->request.attrs);
    vector_deinit(&set->cpu_positions);
    vector_deinit(&set->leaders);
    free(set);
}

bool event_set_was_on_duty(const struct event_set *set, uint64_t clock_ns)
{
    return clock_ns >= set->handed_over_clock_ns ? !set->stands_by : set->stands_by;
}

int event_set_descriptor(const struct event_set *set, size_t index, uint32_t *cpu)
{
    if (index >= set->leaders.count)
        return -1;
    const struct open_event *event = &set->hub->events.items[set->leaders.items[index]];
    *cpu = (uint32_t)event->cpu;
    return event->fd;
}

/* ECHILD means that a task is being forked or is exiting, and has only part of the group. */
static bool read_group(const struct open_event *leader, struct buffer *space,
                       struct counter_times *times, uint64_t *values)
{
    const struct event_request *request = &leader->set->request;
    const size_t room = (3 + 3 * request->attr_count) * sizeof(uint64_t);
    uint8_t *bytes = buffer_reserve(space, room);
    ssize_t size = 0;
    for (uint32_t attempt = 0; attempt < READ_ATTEMPTS; attempt++)
        if ((size = read(leader->fd, bytes, room)) >= 0 || errno != ECHILD)
            break;
    return size > 0 &&
           parse_reading((struct bytes){bytes, (size_t)size}, request->attrs[0].read_format, times,
                         values, request->attr_count);
}

/* A group that cannot be read just now repeats its last reading, so totals never fall. */
void event_set_read(struct event_set *set, reading_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer space = {0};
    AUTO_FREE uint64_t *values = NEW_ARRAY(uint64_t, set->request.attr_count);
    if (set->is_relayed && visit) {
        relaying_read(&set->hub->relaying, &set->request, values);
        visit(context, &(struct event_reading){.cpu = -1, .values = values});
    }
    VECTOR_EACH (index, &set->leaders) {
        struct open_event *leader = &set->hub->events.items[*index];
        if (leader->redundant)
            continue;
        struct counter_times times;
        const bool fresh = leader->fd >= 0 && read_group(leader, &space, &times, values);
        if (fresh)
            leader->times = times;
        if (fresh && set->roster_slot)
            values[0] = roster_counted(set->hub->settings.roster, set->roster_slot - 1,
                                       (uint32_t)leader->cpu);
        for (size_t i = 0; i < set->request.attr_count; i++)
            values[i] = leader[i].value = fresh ? values[i] : leader[i].value;
        if (visit)
            visit(context, &(struct event_reading){.pid = leader->pid,
                                                   .tid = leader->tid,
                                                   .cpu = leader->cpu,
                                                   .enabled_ns = leader->times.enabled_ns,
                                                   .running_ns = leader->times.running_ns,
                                                   .values = values});
    }
}
