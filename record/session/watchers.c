/* Measures what the triggers look at. */
#include "record/session/session_private.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <unistd.h>

static bool is_watched(const struct session *session, enum trigger_kind kind)
{
    return session->options->continuous.triggers[kind].text;
}

static void on_task_end(void *context, uint32_t pid, uint32_t tid, UNUSED uint64_t time_ns,
                        bool exec)
{
    struct session *session = context;
    if (pid != tid || exec)
        return;
    VECTOR_EACH (target, &session->target.pids) {
        session->watchers.saw_exit |= *target == pid;
        session->following.saw_exit |= *target == pid;
    }
}

struct error *watchers_start(struct session *session)
{
    if (is_watched(session, TRIGGER_EXIT) && session->target.kind == TARGET_SYSTEM)
        return error_usage("--trigger exit needs something that can exit. Use -p, --name or "
                           "--cgroup in place of -a");
    if (session->target.kind == TARGET_ATTACHED)
        session_observe_task_ends(session, on_task_end, session);
    return NULL;
}

/* Version 1 has no file that speaks for the groups under it too. */
static bool cgroup_is_empty(int fd)
{
    AUTO_FREE char *events = file_read_text("/proc/self/fd/%d/cgroup.events", fd);
    AUTO_FREE char *pids = events ? NULL : file_read_text("/proc/self/fd/%d/cgroup.procs", fd);
    return events ? strstr(events, "populated 0") != NULL : !pids || !*pids;
}

void watchers_tick(struct session *session, uint64_t time_ns)
{
    struct watchers *watchers = &session->watchers;
    if (is_watched(session, TRIGGER_EXIT) && session->target.kind == TARGET_CGROUP) {
        const bool is_empty = cgroup_is_empty(session->target.cpu_site.cgroup_fd);
        watchers->saw_exit = watchers->was_populated && is_empty;
        watchers->was_populated = !is_empty;
    }
    struct triggers *triggers = &session->segments.triggers;
    triggers_observe(triggers, TRIGGER_EXIT, watchers->saw_exit, time_ns);
    triggers_observe(triggers, TRIGGER_WAIT, (double)watchers->longest_wait_ns, time_ns);
    watchers->saw_exit = false;
    watchers->longest_wait_ns = 0;
}

struct largest_process {
    struct id_map seen;
    uint64_t pages;
};

static void read_resident(void *context, uint32_t pid, uint32_t tid)
{
    struct largest_process *largest = context;
    if (id_map_intern(&largest->seen, pid, tid) != tid)
        return;
    AUTO_FREE char *statm = file_read_text("/proc/%u/task/%u/statm", pid, tid);
    const char *field = statm ? strchr(statm, ' ') : NULL;
    const uint64_t pages = field ? strtoull(field, NULL, 10) : 0;
    largest->pages = MAX(largest->pages, pages);
}

void watchers_observe_status(struct session *session, const struct status_record *status)
{
    struct watchers *watchers = &session->watchers;
    struct triggers *triggers = &session->segments.triggers;
    if (status->cpu_time_ns != NOT_MEASURED && status->time_ns > watchers->time_ns) {
        const double spent_ns = (double)status->cpu_time_ns - (double)watchers->cpu_time_ns;
        triggers_observe(triggers, TRIGGER_CPU,
                         100 * spent_ns / (double)(status->time_ns - watchers->time_ns),
                         status->time_ns);
        watchers->time_ns = status->time_ns;
        watchers->cpu_time_ns = status->cpu_time_ns;
    }
    if (!is_watched(session, TRIGGER_RSS))
        return;
    struct largest_process largest = {0};
    tracker_each_thread(session->tracker, read_resident, &largest);
    id_map_deinit(&largest.seen);
    triggers_observe(triggers, TRIGGER_RSS, (double)largest.pages * getpagesize(), status->time_ns);
}
