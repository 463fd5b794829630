#include "record/locks/trace/tracepoints.h"

#include "common/base/file.h"
#include "record/perf/events.h"

#include <errno.h>

static const struct tracepoint_spec specs[LOCK_TRACEPOINT_COUNT] = {
    [TRACE_FUTEX_ENTER] = {"syscalls", "sys_enter_futex", {"uaddr", "op", "val", "utime"}},
    [TRACE_FUTEX_EXIT] = {"syscalls", "sys_exit_futex", {"ret"}},
    [TRACE_SWITCH] = {"sched", "sched_switch", {"prev_pid", "prev_state"}},
    [TRACE_WAKING] = {"sched", "sched_waking", {"pid"}},
};

struct perf_event_attr tracepoint_attr(const struct tracepoint *tracepoint)
{
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = tracepoint->id,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_RAW,
                                    .exclude_callchain_kernel = true};
}

struct error *lock_tracepoints_init(struct lock_tracepoints *tracepoints)
{
    *tracepoints = (struct lock_tracepoints){.trial_fd = -1};
    CLEANUP(tracefs_deinit) struct tracefs tracefs;
    TRY(tracefs_init(&tracefs));
    for (size_t i = 0; i < LOCK_TRACEPOINT_COUNT; i++)
        TRY(tracepoint_load(&tracefs, &specs[i], &tracepoints->points[i]));
    /* Unlike the system calls' tracepoints, the scheduler's are never open to everyone. */
    struct perf_event_attr attr = tracepoint_attr(&tracepoints->points[TRACE_WAKING]);
    attr.disabled = true;
    tracepoints->trial_fd = perf_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (tracepoints->trial_fd < 0)
        return error_remedy(error_system(errno, "cannot open the scheduler's tracepoints"),
                            "Run as root, or with CAP_PERFMON");
    return NULL;
}

void lock_tracepoints_deinit(struct lock_tracepoints *tracepoints)
{
    close_variable(&tracepoints->trial_fd);
}
