#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cli/message.h"

#include <inttypes.h>
#include <unistd.h>

/* Of our own code, which the command still runs between its release and its exec. */
#define LATE_INHERITED_BYTES (2 * MIB)

/* The kernel's stamp, as we may be busy for a while before we hear of it. */
static void notice_exit(void *context, uint32_t pid, UNUSED uint32_t tid, uint64_t time_ns,
                        bool exec)
{
    struct session *session = context;
    if (pid == (uint32_t)session->launch.pid)
        session->run.exit_ns = exec ? 0 : time_ns;
}

static uint64_t peak_resident_bytes(pid_t pid)
{
    AUTO_FREE char *text = file_read_text("/proc/%d/status", pid);
    const char *line = text ? strstr(text, "\nVmHWM:") : NULL;
    return line ? strtoull(strchr(line, ':') + 1, NULL, 10) * KIB : UINT64_MAX / 2;
}

void run_begin(struct session *session)
{
    struct run_state *run = &session->run;
    run->inherited_bytes = peak_resident_bytes(session->launch.pid) + LATE_INHERITED_BYTES;
    session_observe_task_ends(session, notice_exit, session);
    if (!run->earlier_count) {
        run->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
        if (session->options->repeat_count)
            own_process_keep_heap_small();
        return;
    }
    if (run->input_offset >= 0)
        lseek(STDIN_FILENO, run->input_offset, SEEK_SET);
    session->cost.last.recorder_cpu_ns = session->status_before_segment.record.recorder_cpu_ns =
        clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static bool holds_whole_life(const struct session *session)
{
    return session->launch.ended && session->end_reason == END_TARGET_EXITED &&
           !session->segments.archive && !session->status.record.paused_ns &&
           !session->options->delay_ns && !session->options->start_unix_ns &&
           !session->shown_target.forgoes_samples;
}

void run_describe(const struct session *session, uint64_t time_ns, struct end_record *end)
{
    const struct run_state *run = &session->run;
    const struct rusage *usage = &session->launch.usage;
    end->run = session->options->repeat_count ? run->earlier_count + 1 : 0;
    if (!holds_whole_life(session))
        return;
    /* A program that gains privileges seems to exit as it starts. */
    const bool saw_exit = run->exit_ns && !hub_lost_task_records(session->hub) &&
                          !tracker_unloaded_program(session->tracker, session->launch.pid);
    /* The kernel's mark outlives the exec, so a low one is ours and not the command's. */
    const uint64_t peak_bytes = (uint64_t)usage->ru_maxrss * KIB;
    end->usage = (struct command_usage){
        .wall_ns = saw_exit ? MIN(run->exit_ns, time_ns) : time_ns,
        .minor_faults = (uint64_t)usage->ru_minflt,
        .major_faults = (uint64_t)usage->ru_majflt,
        .switches = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw),
        .peak_resident_bytes = peak_bytes > run->inherited_bytes ? peak_bytes : 0,
    };
}

/* While the last run's names were being written. */
static bool was_told_to_end(struct session *session)
{
    bool was_told = false;
    for (int number; (number = own_process_next_signal(&session->own).number);)
        was_told |= signal_asks_to_end(number);
    return was_told;
}

void run_decide_on_next(struct session *session)
{
    const uint64_t planned_count = session->options->repeat_count;
    const uint32_t number = session->run.earlier_count + 1;
    if (number >= planned_count || session->failure)
        return;
    status_line_clear(&session->status_line);
    if (session->end_reason != END_TARGET_EXITED || was_told_to_end(session))
        message("stopped at run %" PRIu32 " of %" PRIu64, number, planned_count);
    else if (session->launch.exit_status)
        message("run %" PRIu32 " of %" PRIu64 " ended with status %d, and is the last. If that is "
                "no failure, record sh -c 'COMMAND || true'",
                number, planned_count, session->launch.exit_status);
    else
        session->run.has_successor = true;
}

struct run_totals run_add_up(const struct session *session, uint64_t time_ns)
{
    struct run_totals totals = session->run.earlier;
    totals.recorded_ns += time_ns - MIN(time_ns, session->status.record.paused_ns);
    totals.written_bytes += session->segments.archive ? session->segments.written_bytes
                                                      : writer_written_bytes(session->writer);
    totals.sample_count += session->sampling.sample_count;
    totals.lost_count += session->sampling.lost_count;
    totals.shed_count += session->sampling.shed_count;
    return totals;
}
