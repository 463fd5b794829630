#include "record/perf/hub_private.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define GROUP_ATTEMPTS 5

struct error *hub_create(struct hub_settings settings, struct hub **hub)
{
    *hub = NEW(struct hub);
    (*hub)->settings = settings;
    ring_pool_init(&(*hub)->pool, settings.cpus, settings.chosen_cpus);
    return ring_pool_provide(&(*hub)->pool, RING_SAMPLES);
}

static void close_trials(struct hub *hub)
{
    while (hub->trial_fds.count)
        close((int)hub->trial_fds.items[--hub->trial_fds.count]);
}

static void close_from(struct hub *hub, size_t first)
{
    for (size_t i = hub->events.count; i-- > first;)
        close_variable(&hub->events.items[i].fd);
}

void hub_close_events(struct hub *hub)
{
    close_trials(hub);
    relaying_stop(&hub->relaying);
    close_from(hub, 0);
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    hub_close_events(hub);
    relaying_deinit(&hub->relaying);
    vector_deinit(&hub->trial_fds);
    vector_deinit(&hub->task_end_watches);
    vector_deinit(&hub->task_birth_watches);
    vector_deinit(&hub->mapping_watches);
    vector_deinit(&hub->events);
    VECTOR_EACH (set, &hub->sets)
        event_set_destroy(*set);
    vector_deinit(&hub->sets);
    id_map_deinit(&hub->event_by_id);
    id_map_deinit(&hub->event_by_thread);
    ring_merge_deinit(&hub->merge);
    ring_pool_deinit(&hub->pool);
    free(hub);
}

size_t hub_sample_ring_bytes(const struct hub *hub)
{
    return hub->pool.ring_bytes[RING_SAMPLES];
}

bool hub_sample_rings_are_cramped(const struct hub *hub)
{
    return hub->pool.cramped[RING_SAMPLES];
}

struct error *hub_add_set(struct hub *hub, const struct event_request *request,
                          struct event_set **set)
{
    if (request->ring != RING_NONE)
        TRY(ring_pool_provide(&hub->pool, request->ring));
    *set = event_set_create(hub, request);
    vector_push(&hub->sets, *set);
    return NULL;
}

struct error *hub_follow_tasks(struct hub *hub, struct tracker *tracker, struct event_set **set)
{
    hub->tracker = tracker;
    struct perf_event_attr attr = attr_of_idle_event();
    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = true;
    const struct event_request request = {
        .name = "the threads", .attrs = &attr, .attr_count = 1, .ring = RING_TASKS};
    TRY(hub_add_set(hub, &request, set));
    (*set)->is_never_paused = true;
    return NULL;
}

/* Members are never disabled: they run when their leader does. */
static struct perf_event_attr attr_for_site(const struct event_set *set, size_t member,
                                            struct event_site site)
{
    const struct hub *hub = set->hub;
    struct perf_event_attr attr = set->request.attrs[member];
    attr.inherit = !site.whole_cpu;
    attr.disabled = member == 0;
    attr.enable_on_exec = member == 0 && !set->stands_by &&
                          (set->index == 0 ? hub->settings.launched : hub->settings.enable_on_exec);
    return attr;
}

void hub_stop_following_tasks(struct hub *hub)
{
    relaying_stop(&hub->relaying);
    VECTOR_EACH (leader, &hub->sets.items[0]->leaders)
        ioctl(hub->events.items[*leader].fd, PERF_EVENT_IOC_DISABLE, 0);
}

static struct error *filter_by_roster(const struct event_set *set, const struct open_event *event)
{
    const struct perf_event_attr *attr = set->request.attrs;
    struct roster *roster = set->hub->settings.roster;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        return NULL;
    if (ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, roster_sample_filter(roster)) != 0)
        return error_system(errno, "cannot filter %s in the kernel", set->request.name);
    return set->roster_slot
               ? roster_add_counter(roster, set->roster_slot - 1, (uint32_t)event->cpu, event->fd)
               : NULL;
}

/*
 * Python's frames are only approximate if this fails, as it does for probes. With a program on a
 * breakpoint, aarch64 before Linux 6.6 would not step over it.
 */
static void watch_samples(const struct event_set *set, int fd)
{
    const struct roster *roster = set->hub->settings.roster;
    const uint32_t type = set->request.attrs->type;
    if (roster && set->request.stack_bytes && type != PERF_TYPE_TRACEPOINT &&
        type != PERF_TYPE_BREAKPOINT)
        ioctl(fd, PERF_EVENT_IOC_SET_BPF, roster_sample_watcher(roster));
}

/* Leads the newest event's records to its ring, and learns what they will be called. */
static struct error *connect_event(struct event_set *set, const struct ring *ring)
{
    struct hub *hub = set->hub;
    const int fd = vector_last(&hub->events)->fd;
    const struct event_request *request = &set->request;
    const bool tracepoint =
        request->attrs[vector_last(&hub->events)->member].type == PERF_TYPE_TRACEPOINT;
    if (request->filter && tracepoint && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, request->filter) != 0)
        return error_system(errno, "cannot filter %s by '%s'", request->name, request->filter);
    if (request->filtered_in_kernel)
        TRY(filter_by_roster(set, vector_last(&hub->events)));
    else
        watch_samples(set, fd);
    if (!ring)
        return NULL;
    uint64_t id = 0;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_system(errno, "cannot connect %s to a ring buffer", request->name);
    id_map_set(&hub->event_by_id, id, (uint32_t)hub->events.count);
    return NULL;
}

static struct error *open_members(struct event_set *set, struct event_site site, int32_t cpu,
                                  const struct ring *ring)
{
    struct hub *hub = set->hub;
    const size_t leader = hub->events.count;
    for (uint32_t member = 0; member < set->request.attr_count; member++) {
        struct perf_event_attr attr = attr_for_site(set, member, site);
        const int fd =
            event_site_open(site, &attr, cpu, member ? hub->events.items[leader].fd : -1);
        if (fd < 0)
            return refusal_explain(errno, &attr, set->request.name, site);
        vector_push(&hub->events, (struct open_event){.fd = fd,
                                                      .set = set,
                                                      .member = member,
                                                      .pid = site.pid,
                                                      .tid = site.tid,
                                                      .cpu = cpu,
                                                      .visit = hub->visit_count});
        TRY(connect_event(set, ring));
    }
    return NULL;
}

/*
 * When a thread forks while its group is half built, the kernel may swap the two tasks' events,
 * and then refuses the next member with EINVAL. That passes. When it exits, newer kernels say
 * ENODEV, and the next leader gets the plain ESRCH.
 */
static struct error *open_group(struct event_set *set, struct event_site site, int32_t cpu,
                                const struct ring *ring)
{
    struct hub *hub = set->hub;
    for (uint32_t attempt = 1;; attempt++) {
        const size_t leader = hub->events.count;
        struct error *error = open_members(set, site, cpu, ring);
        if (!error) {
            vector_push(&set->leaders, (uint32_t)leader);
            return NULL;
        }
        close_from(hub, leader);
        const bool may_pass = error->system_code == EINVAL || error->system_code == ENODEV;
        if (!may_pass || hub->events.count == leader || attempt == GROUP_ATTEMPTS)
            return error;
        error_destroy(error);
    }
}

static struct error *open_groups(struct event_set *set, struct event_site site, size_t cpu_limit)
{
    const struct hub *hub = set->hub;
    if (set->request.any_cpu && set->request.ring == RING_NONE && !site.whole_cpu)
        return open_group(set, site, -1, NULL);
    const struct ring *rings = hub->pool.of_class[set->request.ring];
    for (size_t i = 0; i < MIN(set->cpu_positions.count, cpu_limit); i++) {
        const uint32_t position = set->cpu_positions.items[i];
        TRY(open_group(set, site, (int32_t)hub->settings.cpus->items[position],
                       rings ? &rings[position] : NULL));
    }
    return NULL;
}

/*
 * A task that is being forked copies its parent's state a moment before it joins the list that
 * the request goes through. Asking twice reaches it.
 */
static void switch_groups(const struct event_set *set, size_t first, size_t end, bool enabled)
{
    const struct open_event *events = set->hub->events.items;
    if (enabled && set->stands_by)
        return;
    for (uint32_t pass = 0; pass < 2; pass++)
        for (size_t i = first; i < end; i++)
            ioctl(events[set->leaders.items[i]].fd,
                  enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static struct error *tell_roster(const struct hub_settings *settings, struct event_site site)
{
    if (site.in_cgroup)
        return roster_take_cgroup(settings->roster, site.cgroup_fd);
    if (settings->launched)
        return roster_await_exec(settings->roster, site.pid);
    if (site.whole_cpu)
        roster_take_everyone(settings->roster);
    else
        roster_invite(settings->roster, site.pid);
    return NULL;
}

struct error *hub_admit_processes(struct hub *hub)
{
    if (hub->settings.roster)
        TRY(roster_admit(hub->settings.roster));
    if (hub->relaying.relay)
        relaying_make_round(&hub->relaying);
    return NULL;
}

static struct error *open_and_start(struct event_set *set, struct event_site site)
{
    const struct hub *hub = set->hub;
    if (set->index == 0 && hub->settings.roster)
        TRY(tell_roster(&hub->settings, site));
    if (set->is_relayed)
        return NULL;
    const size_t first = set->leaders.count;
    struct error *error = open_groups(set, site, SIZE_MAX);
    /* No exec enables a CPU's event. Its filter waits for that instead. */
    const bool awaits_exec = set->request.filtered_in_kernel && hub->settings.enable_on_exec;
    if (set->is_never_paused ? !hub->settings.launched : hub->enabled || awaits_exec)
        switch_groups(set, first, set->leaders.count, true);
    return error;
}

static void close_set(struct event_set *set)
{
    set->stopped = true;
    close_trials(set->hub);
    VECTOR_EACH (event, &set->hub->events)
        if (event->set == set)
            close_variable(&event->fd);
}

static struct error *abandon_on_error(struct event_set *set, struct error *error)
{
    if (!error || error->system_code == ESRCH)
        return error;
    close_set(set);
    /* Its owner may go now, while the ring that it shares can still lose records. */
    set->request.on_lost = NULL;
    return error;
}

struct error *hub_open_set(struct event_set *set, struct event_site site)
{
    set->hub->visit_count++;
    return abandon_on_error(set, open_and_start(set, site));
}

/* The trial stays open for now: closing a tracepoint's last event takes the kernel a long time. */
struct error *hub_try_set(struct event_set *set, struct event_site site)
{
    struct hub *hub = set->hub;
    const size_t first = hub->events.count;
    struct error *error = open_groups(set, site, 1);
    for (size_t i = first; i < hub->events.count; i++) {
        struct open_event *event = &hub->events.items[i];
        if (event->fd >= 0)
            vector_push(&hub->trial_fds, (uint32_t)event->fd);
        event->fd = -1;
    }
    set->leaders.count = 0;
    return abandon_on_error(set, error);
}

/* Those whose records cannot show an overlap come first: overlap.c relies on it. */
struct error *hub_open_all(struct hub *hub, struct event_site site, bool newborn)
{
    hub->visit_count++;
    hub->may_overlap |= newborn;
    for (uint32_t shows_owner = 0; shows_owner < 2; shows_owner++)
        VECTOR_EACH (set, &hub->sets)
            if (!(*set)->stopped && !(*set)->request.filtered_in_kernel &&
                (*set)->shows_owner == shows_owner)
                TRY(open_and_start(*set, site));
    close_trials(hub);
    return NULL;
}

static void switch_set(const struct event_set *set, bool enabled)
{
    for (size_t first = 0; first < set->leaders.count; first += GROUPS_BETWEEN_DRAINS) {
        if (first)
            hub_drain(set->hub, monotonic_ns());
        switch_groups(set, first, MIN(first + GROUPS_BETWEEN_DRAINS, set->leaders.count), enabled);
    }
}

void hub_set_enabled(struct hub *hub, bool enabled)
{
    const bool done_by_exec = enabled && hub->settings.enable_on_exec;
    hub->enabled = enabled;
    hub->settings.enable_on_exec = hub->settings.launched = false;
    if (hub->relaying.relay)
        relaying_set_enabled(&hub->relaying, enabled);
    for (size_t i = 0; i < hub->sets.count && !done_by_exec; i++)
        if (!hub->sets.items[i]->stopped && !hub->sets.items[i]->is_never_paused)
            switch_set(hub->sets.items[i], enabled);
}

void event_set_stop(struct event_set *set)
{
    switch_groups(set, 0, set->leaders.count, false);
    event_set_read(set, NULL, NULL);
    close_set(set);
}

/* Both are on at the moment of the change, so no gap opens if we are held up in between. */
void event_set_hand_over(struct event_set *from, struct event_set *to)
{
    const struct hub *hub = to->hub;
    if (!to->stands_by || hub->delivered_clock_ns < to->handed_over_clock_ns)
        return;
    to->stands_by = false;
    switch_groups(to, 0, to->leaders.count, hub->enabled);
    from->handed_over_clock_ns = to->handed_over_clock_ns = monotonic_ns();
    from->stands_by = true;
    switch_groups(from, 0, from->leaders.count, false);
}

bool hub_targets_gone(struct hub *hub)
{
    if (hub->relaying.relay)
        return relaying_targets_gone(&hub->relaying);
    const u32_vector *leaders = &hub->sets.items[0]->leaders;
    for (; hub->hung_up_count < leaders->count; hub->hung_up_count++) {
        struct pollfd event = {.fd = hub->events.items[leaders->items[hub->hung_up_count]].fd};
        if (event.fd >= 0 && (poll(&event, 1, 0) != 1 || !(event.revents & POLLHUP)))
            return false;
    }
    return true;
}
