/* Takes the records from the rings to those who want them. */
#include "record/perf/hub_private.h"

#include "common/base/clock.h"

static bool has_class(const struct ring *ring, enum ring_class ring_class)
{
    return ring->classes & 1U << ring_class;
}

void hub_set_origin(struct hub *hub, uint64_t clock_ns)
{
    hub->origin_clock_ns = clock_ns;
}

uint64_t hub_lost_task_records(const struct hub *hub)
{
    return hub->lost_task_records;
}

void hub_read_traffic(const struct hub *hub, struct ring_traffic traffic[RING_CLASS_COUNT])
{
    memcpy(traffic, hub->traffic, sizeof(hub->traffic));
}

void hub_append_pollfds(const struct hub *hub, bool tasks, pollfd_vector *fds)
{
    VECTOR_EACH (ring, &hub->pool.rings)
        if (tasks || ring->classes != 1U << RING_TASKS)
            vector_push(fds, (struct pollfd){.fd = ring->fd, .events = POLLIN});
}

static void deliver_sample(struct hub *hub, const struct open_event *event,
                           const struct ring_record *record, uint64_t time_ns)
{
    const struct event_request *request = &event->set->request;
    struct perf_sample sample;
    if (!request->on_sample || !event_set_was_on_duty(event->set, record->clock_ns) ||
        !parse_sample(record, &request->attrs[event->member], &sample))
        return;
    sample.time_ns = time_ns;
    sample.stack.clock_ns = record->clock_ns;
    hub->traffic[request->ring].stack_bytes += sample.stack.memory.size;
    sample.shed = sample.stack.memory.size && overload_should_shed(&hub->overload);
    if (sample.shed)
        sample.stack.memory.size = 0;
    request->on_sample(request->context, event->member, &sample);
}

static void deliver_switch(const struct event_request *request, const struct ring_record *record,
                           uint64_t time_ns)
{
    const struct perf_switch change = {
        .time_ns = time_ns,
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .out = record->misc & PERF_RECORD_MISC_SWITCH_OUT,
        .preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
    };
    if (request->on_switch)
        request->on_switch(request->context, &change);
}

static void deliver_throttle(const struct event_request *request, struct ring *ring,
                             const struct ring_record *record)
{
    if (!request->on_throttle)
        return;
    const uint64_t since_ns = ring->throttled_since_ns;
    if (since_ns && record->clock_ns > since_ns)
        request->on_throttle(request->context,
                             MIN(record->clock_ns - since_ns, LONGEST_THROTTLE_NS));
    ring->throttled_since_ns = record->type == PERF_RECORD_THROTTLE ? record->clock_ns : 0;
}

static void deliver_loss(struct hub *hub, const struct ring *ring, const struct ring_record *record,
                         uint64_t time_ns)
{
    uint64_t count = 0;
    if (!parse_lost(record, &count))
        return;
    hub->traffic[__builtin_ctz(ring->classes)].records += count;
    if (has_class(ring, RING_TASKS))
        tracker_on_lost(hub->tracker);
    if (ring->classes == 1U << RING_TASKS)
        hub->lost_task_records += count;
    for (size_t i = 0; i < hub->sets.count; i++) {
        const struct event_request *request = &hub->sets.items[i]->request;
        if (request->on_lost && has_class(ring, request->ring))
            request->on_lost(request->context, time_ns, count);
    }
}

void hub_observe_task_ends(struct hub *hub, task_end_observer *observe, void *context)
{
    vector_push(&hub->task_end_watches, (struct task_end_watch){observe, context});
}

void hub_observe_task_births(struct hub *hub, task_birth_observer *observe, void *context)
{
    vector_push(&hub->task_birth_watches, (struct task_birth_watch){observe, context});
}

void hub_observe_mappings(struct hub *hub, mapping_observer *observe, void *context)
{
    vector_push(&hub->mapping_watches, (struct mapping_watch){observe, context});
}

static void announce_end(const struct hub *hub, uint32_t pid, uint32_t tid, uint64_t time_ns,
                         bool exec)
{
    VECTOR_EACH (watch, &hub->task_end_watches)
        watch->observe(watch->context, pid, tid, time_ns, exec);
}

static void announce_mapping(const struct hub *hub, uint32_t pid, uint64_t time_ns)
{
    VECTOR_EACH (watch, &hub->mapping_watches)
        watch->observe(watch->context, pid, time_ns);
}

static void inform_tracker(struct hub *hub, const struct ring_record *record, uint64_t time_ns)
{
    struct mapping_event mapping;
    struct name_change name;
    struct task_change task;
    if (record->type == PERF_RECORD_MMAP2 && parse_mapping(record, &mapping)) {
        announce_mapping(hub, mapping.pid, time_ns);
        tracker_on_mapping(hub->tracker, &mapping);
    } else if (record->type == RELAYED_UNSEEN_MAPPING) {
        announce_mapping(hub, record->pid, time_ns);
        tracker_on_unseen_mapping(hub->tracker, record->pid, record->tid, record->clock_ns);
    } else if (record->type == PERF_RECORD_COMM && parse_name_change(record, &name)) {
        if (name.exec)
            announce_end(hub, name.pid, name.tid, time_ns, true);
        tracker_on_name(hub->tracker, name.pid, name.tid, name.name, name.exec);
    } else if (record->type == PERF_RECORD_FORK && parse_task_change(record, &task)) {
        tracker_on_fork(hub->tracker, task.pid, task.tid, task.parent_pid, task.parent_tid);
        VECTOR_EACH (watch, &hub->task_birth_watches)
            watch->observe(watch->context, &task, time_ns);
    } else if (record->type == PERF_RECORD_EXIT && parse_task_change(record, &task)) {
        announce_end(hub, task.pid, task.tid, time_ns, false);
        tracker_on_exit(hub->tracker, task.pid, task.tid);
    }
}

/* A record that was slow to be written may miss its turn; it then takes the time of its place. */
static uint64_t advance_time(struct hub *hub, uint64_t clock_ns)
{
    hub->delivered_clock_ns = MAX(hub->delivered_clock_ns, clock_ns);
    return hub->delivered_clock_ns - MIN(hub->delivered_clock_ns, hub->origin_clock_ns);
}

static bool is_from_relay(const struct hub *hub, const struct ring_record *record)
{
    const uint32_t number = id_map_get(&hub->event_by_id, record->event_id);
    return number && hub->events.items[number - 1].set == hub->relaying.output;
}

static bool parse_on_own_clock(struct hub *hub, const struct ring *ring, struct bytes bytes,
                               struct ring_record *record)
{
    const bool parsed = parse_record(bytes, record);
    record->clock_ns += hub->settings.clock_offset_ns;
    if (parsed && has_class(ring, RING_TASKS) && is_from_relay(hub, record))
        relaying_unwrap(&hub->relaying, record);
    return parsed;
}

static void deliver(void *context, struct ring *ring, struct bytes bytes)
{
    struct hub *hub = context;
    struct ring_record record;
    if (!parse_on_own_clock(hub, ring, bytes, &record))
        return;
    const uint64_t time_ns = advance_time(hub, record.clock_ns);
    if (record.type == PERF_RECORD_LOST) {
        deliver_loss(hub, ring, &record, time_ns);
        return;
    }
    const uint32_t number = id_map_get(&hub->event_by_id, record.event_id);
    if (!number || (hub->may_overlap && !overlap_admit(hub, number - 1, &record)))
        return;
    const struct open_event *event = &hub->events.items[number - 1];
    hub->traffic[event->set->request.ring].records++;
    if (record.type == PERF_RECORD_SAMPLE)
        deliver_sample(hub, event, &record, time_ns);
    else if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE)
        deliver_switch(&event->set->request, &record, time_ns);
    else if (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE)
        deliver_throttle(&event->set->request, ring, &record);
    else if (event->set->request.ring == RING_TASKS)
        inform_tracker(hub, &record, time_ns);
}

static void foresee(void *context, struct ring *ring, struct bytes bytes)
{
    struct hub *hub = context;
    struct ring_record record;
    struct mapping_event mapping;
    if (!parse_on_own_clock(hub, ring, bytes, &record) || record.type == PERF_RECORD_SAMPLE)
        return;
    hub->saw_tasks = true;
    if (record.type == PERF_RECORD_MMAP2 && parse_mapping(&record, &mapping))
        tracker_foresee_mapping(hub->tracker, &mapping);
}

/*
 * The heads are read after until_clock_ns. So if a record from before that time is found, then so
 * is every record that was complete before it, on whichever CPU: no sample overtakes its mapping.
 */
bool hub_drain(struct hub *hub, uint64_t until_clock_ns)
{
    bool backlog = false;
    hub->saw_tasks = false;
    if (hub->relaying.relay)
        relay_adapt(hub->relaying.relay, monotonic_ns());
    VECTOR_EACH (ring, &hub->pool.rings) {
        ring_refresh(ring);
        backlog |= ring->head - ring->tail > ring->size / 2;
        if (has_class(ring, RING_TASKS))
            ring_preview(&hub->merge, ring, foresee, hub);
    }
    overload_observe(&hub->overload, backlog, until_clock_ns,
                     backlog ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0);
    ring_merge_run(&hub->merge, hub->pool.rings.items, hub->pool.rings.count,
                   until_clock_ns - hub->settings.clock_offset_ns, deliver, hub);
    advance_time(hub, until_clock_ns);
    return hub->saw_tasks;
}

bool hub_drain_to_end(struct hub *hub)
{
    if (hub->enabled)
        hub_set_enabled(hub, false);
    hub_stop_following_tasks(hub);
    hub->overload = (struct overload){0};
    hub_drain(hub, monotonic_ns());
    const bool all_counted = ring_pool_draw_out_losses(&hub->pool);
    hub_drain(hub, monotonic_ns());
    return all_counted;
}
