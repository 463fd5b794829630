/* Lets go of targets that are gone, as a long recording follows a service. Their counts stay. */
#include "record/perf/hub_private.h"

#include "common/base/file.h"

static void take_last_readings(struct hub *hub)
{
    VECTOR_EACH (set, &hub->sets)
        event_set_read(*set, NULL, NULL);
}

/* Its thread has exited, and all that inherited it. One without a ring would always say so. */
static bool has_hung_up(const struct open_event *event)
{
    struct pollfd state = {.fd = event->fd};
    return event->fd >= 0 && event->tid && event->set->request.ring != RING_NONE &&
           poll(&state, 1, 0) == 1 && state.revents & POLLHUP;
}

/* A thread may have events without one of the first set: those opened late, and all with a relay.
 */
void hub_close_gone(struct hub *hub)
{
    CLEANUP(id_map_deinit) struct id_map gone = {0};
    VECTOR_EACH (leader, &hub->sets.items[0]->leaders) {
        const struct open_event *event = &hub->events.items[*leader];
        if (has_hung_up(event))
            id_map_set(&gone, key_pair(event->pid, event->tid), true);
    }
    take_last_readings(hub);
    VECTOR_EACH (event, &hub->events)
        if (id_map_get(&gone, key_pair(event->pid, event->tid)) || has_hung_up(event))
            close_variable(&event->fd);
}

struct error *hub_move_to(struct hub *hub, struct event_site site)
{
    take_last_readings(hub);
    VECTOR_EACH (event, &hub->events)
        if (!event->set->request.filtered_in_kernel)
            close_variable(&event->fd);
    return hub_open_all(hub, site, false);
}
