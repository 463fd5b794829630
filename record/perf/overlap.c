/*
 * The kernel does not tell whether a thread that was born during an attach has inherited our
 * events, so it is given its own. If it had inherited them, its records now come from two events
 * of one kind. The younger is then closed, which takes it from the thread's descendants too.
 *
 * A fork copies all that the parent has at one moment. So the thread has also inherited whatever
 * was opened earlier in the same visit, which covers the events that only count.
 */
#include "record/perf/hub_private.h"

#include "common/base/file.h"

#define REMEMBERED_LIMIT 65536
#define CPU_BITS 16

static uint64_t key_of(uint32_t tid, const struct event_set *set, uint32_t cpu)
{
    return key_pair(tid, set->index << CPU_BITS | cpu);
}

static void close_up_to(struct hub *hub, uint32_t leader)
{
    struct open_event *events = hub->events.items;
    const uint32_t visit = events[leader].visit;
    for (size_t i = leader + events[leader].set->request.attr_count;
         i-- > 0 && events[i].visit == visit;) {
        events[i].redundant = true;
        close_variable(&events[i].fd);
    }
}

/* A fork may reuse a tid, and a thread that execs takes over that of its leader. */
static void forget_reused_tid(struct hub *hub, const struct ring_record *record)
{
    struct task_change task = {.tid = record->tid};
    const bool exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!exec && !(record->type == PERF_RECORD_FORK && parse_task_change(record, &task)))
        return;
    VECTOR_EACH (set, &hub->sets)
        for (size_t i = 0; (*set)->shows_owner && i < hub->settings.cpus->count; i++)
            id_map_remove(&hub->event_by_thread,
                          key_of(task.tid, *set, hub->settings.cpus->items[i]));
}

bool overlap_admit(struct hub *hub, uint32_t event_index, const struct ring_record *record)
{
    const uint32_t leader = event_index - hub->events.items[event_index].member;
    const struct open_event *event = &hub->events.items[leader];
    const bool reaped = record->tid == UINT32_MAX || record->tid == 0;
    if (event->redundant || !event->set->shows_owner || reaped)
        return !event->redundant;
    forget_reused_tid(hub, record);
    if (hub->event_by_thread.count > REMEMBERED_LIMIT)
        id_map_clear(&hub->event_by_thread);

    const uint64_t key = key_of(record->tid, event->set, (uint32_t)event->cpu);
    const uint32_t other = id_map_intern(&hub->event_by_thread, key, leader + 1) - 1;
    if (other == leader)
        return true;
    const bool doubled = !hub->events.items[other].redundant;
    if (doubled)
        close_up_to(hub, MAX(leader, other));
    id_map_set(&hub->event_by_thread, key, (doubled ? MIN(leader, other) : leader) + 1);
    return !doubled;
}
