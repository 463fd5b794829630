/* A long recording follows --name and --cgroup from one life of a service to the next. */
#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/cli/message.h"
#include "record/live/process.h"

#include <inttypes.h>

/* Looking through /proc takes at most these parts of a CPU. */
#define TIME_PER_COST 500
#define TIME_PER_COST_WHILE_AWAITED 25
#define SEARCH_INTERVAL_NS NS_PER_S
#define SHORTEST_WAIT_NS (100 * NS_PER_MS)
#define AWAITED_FOR_NS (30 * NS_PER_S)

bool session_follows(const struct session *session)
{
    const struct record_options *options = session->options;
    return is_continuous(&options->continuous) &&
           (options->target.cgroup || options->target.name_patterns.count);
}

static bool is_told_to_end(struct session *session, uint64_t patience_ns)
{
    poll(&(struct pollfd){.fd = session->own.signal_fd, .events = POLLIN}, 1,
         (int)(patience_ns / NS_PER_MS));
    if (signal_asks_to_end(own_process_next_signal(&session->own).number))
        session_end(session, END_SIGNAL);
    return session->ending;
}

void session_await_target(struct session *session)
{
    const struct record_options *options = session->options;
    const char *cgroup = options->target.cgroup;
    session->target.is_followed = true;
    if (!target_is_down(&options->target))
        return;
    message("there is no %s '%s' yet. Waiting for one", cgroup ? "cgroup" : "process named",
            cgroup ?: options->target.name_patterns.items[0]);
    const uint64_t start_ns = monotonic_ns();
    for (uint64_t cost_ns = 0;
         !is_told_to_end(session, MAX(cost_ns * TIME_PER_COST_WHILE_AWAITED, SHORTEST_WAIT_NS));) {
        const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        if (!target_is_down(&options->target) ||
            (options->duration_ns && monotonic_ns() - start_ns > options->duration_ns))
            return;
        cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
}

static void announce_target(struct session *session)
{
    session->shown_target.pids.count = 0;
    VECTOR_EACH (pid, &session->target.pids)
        vector_push(&session->shown_target.pids, *pid);
    session->shown_target.cgroup_fd = session->target.cpu_site.cgroup_fd;
    cpu_time_retarget(&session->cpu_time);
}

static void note_failure(struct session *session, const struct error *error)
{
    session_note(session, "restart-missed", "the target has restarted, but is not recorded: %s",
                 error->message);
}

/* A service manager removes the cgroup when the service stops, and makes another of that name. */
static void follow_cgroup(struct session *session)
{
    if (!target_reopen_cgroup(&session->target, session->options->target.cgroup))
        return;
    hub_drain(session->hub, monotonic_ns());
    announce_target(session);
    AUTO_ERROR struct error *error = hub_move_to(session->hub, session->target.cpu_site);
    if (error) {
        note_failure(session, error);
        return;
    }
    collectors_retarget(session->collectors);
    session_inform(session, "following %s, which was made anew", session->target.description);
}

static bool is_alive(uint32_t pid)
{
    struct process_stat stat;
    return process_read_stat(pid, &stat) && !(stat.is_exiting && stat.thread_count <= 1);
}

static bool forget_exited(struct session *session)
{
    AUTO_VECTOR u32_vector living = {0};
    VECTOR_EACH (pid, &session->target.pids)
        if (is_alive(*pid))
            vector_push(&living, *pid);
    if (living.count == session->target.pids.count)
        return false;
    cpu_time_advance(&session->cpu_time, session->enabled);
    session->watchers.saw_exit = true;
    session->target.pids.count = 0;
    VECTOR_EACH (pid, &living)
        vector_push(&session->target.pids, *pid);
    announce_target(session);
    return true;
}

static void note_followed(void *context, uint32_t pid, UNUSED uint32_t tid)
{
    id_map_set(context, pid, true);
}

/* The children of a recorded process are recorded already, whatever their names. */
static void find_newcomers(struct session *session, u32_vector *newcomers)
{
    AUTO_VECTOR u32_vector matches = {0};
    target_find_named(&session->options->target, &matches);
    hub_drain(session->hub, monotonic_ns());
    CLEANUP(id_map_deinit) struct id_map followed = {0};
    tracker_each_thread(session->tracker, note_followed, &followed);
    VECTOR_EACH (pid, &matches) {
        if (!id_map_get(&followed, *pid) && is_alive(*pid) && target_may_record(*pid))
            vector_push(newcomers, *pid);
        id_map_set(&followed, *pid, true);
    }
}

/* What they have started by now comes with them, as it would have been inherited. */
static void attach_newcomers(struct session *session, const u32_vector *newcomers)
{
    struct attachment *attachment = &session->attachment;
    hub_close_gone(session->hub);
    attachment_deinit(attachment);
    *attachment = (struct attachment){.may_have_events = true};
    attachment_init(attachment, newcomers, &(u32_vector){0});
    VECTOR_EACH (pid, newcomers)
        tracker_scan_process(session->tracker, *pid);
    AUTO_ERROR struct error *error = attachment_open(attachment, session->hub);
    if (error && is_alive(newcomers->items[0]))
        note_failure(session, error);
    cpu_time_advance(&session->cpu_time, session->enabled);
    VECTOR_EACH (pid, &attachment->pids) {
        tracker_scan_process(session->tracker, *pid);
        if (!is_alive(*pid)) /* its exit may have come before its events */
            tracker_on_exit(session->tracker, *pid, *pid);
        vector_push(&session->target.pids, *pid);
    }
    announce_target(session);
    collectors_retarget(session->collectors);
    VECTOR_EACH (pid, newcomers)
        session_inform(session, "following pid %" PRIu32, *pid);
}

static void follow_names(struct session *session, uint64_t clock_ns)
{
    struct following *following = &session->following;
    if (clock_ns < following->due_ns && !following->saw_exit)
        return;
    const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (forget_exited(session) || following->saw_exit)
        following->awaited_until_ns = clock_ns + AWAITED_FOR_NS;
    following->saw_exit = false;
    AUTO_VECTOR u32_vector newcomers = {0};
    find_newcomers(session, &newcomers);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    if (newcomers.count) {
        attach_newcomers(session, &newcomers);
        following->awaited_until_ns = 0;
    }
    const bool is_awaited = clock_ns < following->awaited_until_ns || !session->target.pids.count;
    following->due_ns = clock_ns + (is_awaited ? cost_ns * TIME_PER_COST_WHILE_AWAITED
                                               : MAX(cost_ns * TIME_PER_COST, SEARCH_INTERVAL_NS));
}

void session_follow(struct session *session, uint64_t clock_ns)
{
    if (session->target.kind == TARGET_CGROUP)
        follow_cgroup(session);
    else
        follow_names(session, clock_ns);
}
