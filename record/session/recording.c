#include "record/session/recording.h"

#include "common/base/clock.h"
#include "common/cli/message.h"
#include "common/cli/units.h"
#include "record/live/process.h"
#include "record/session/session_private.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#define SIGNAL_GRACE_NS (100 * NS_PER_MS) /* for a command that got the same signal as we did */
#define TERMINATION_GRACE_NS (5 * NS_PER_S)
#define SIMULATOR_GRACE_NS (10 * NS_PER_S)
#define FOR_EVER UINT64_MAX
#define SPARE_DESCRIPTORS 500
#define DESCRIPTORS_PER_THREAD_AND_CPU 8
#define TWINS_DESCRIPTOR_LIMIT \
    (SPARE_DESCRIPTORS + GROUPS_BETWEEN_DRAINS * DESCRIPTORS_PER_THREAD_AND_CPU)

static uint64_t delay_ns_of(const struct record_options *options)
{
    const uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    const uint64_t until_start_ns = options->start_unix_ns - MIN(options->start_unix_ns, now_ns);
    return MIN(MAX(options->delay_ns, until_start_ns), (uint64_t)INT64_MAX);
}

/* All that can be found wrong without touching anything. */
static struct error *plan(struct session *session)
{
    const struct record_options *options = session->options;
    const bool is_first_run = !session->run.earlier_count;
    if (is_first_run)
        TRY(own_process_prepare(&session->own));
    if (is_first_run && options->target.command.count)
        witness_start(&session->own.witness);
    if (session_follows(session))
        session_await_target(session);
    if (session->ending)
        return error_failed("stopped while waiting, so nothing was recorded");
    TRY(target_resolve(&session->target, &options->target));
    if (session->target.denied_count)
        session_note(session, "processes-denied",
                     "left out %" PRIu32 " of the processes that match, as this user may not "
                     "record them. Run as root to have them too",
                     session->target.denied_count);
    const uint32_t omitted = session->target.omitted_children;
    if (omitted)
        session_note(session, "children-left-out",
                     "left out %" PRIu32
                     " child process%s that %s already running. Add --children to record %s too",
                     omitted, omitted == 1 ? "" : "es", omitted == 1 ? "was" : "were",
                     omitted == 1 ? "it" : "them");
    if (session_follows(session))
        target_describe_by_name(&session->target, &options->target);
    TRY(sampling_plan(&session->sampling, session, options));
    session->shown_target =
        (struct session_target){.kind = session->target.kind,
                                .cgroup_fd = session->target.cpu_site.cgroup_fd,
                                .scope = session->sampling.scope,
                                .call_graph = options->call_graph,
                                .frequency_hz = session->sampling.frequency_hz,
                                .cpus = session->target.chosen_cpus ?: &session->target.online_cpus,
                                .some_cpus_only = session->target.chosen_cpus != NULL,
                                .reads_runtimes = options->runtimes != RUNTIMES_NONE,
                                .shows_interpreters = options->runtimes == RUNTIMES_UNFOLDED,
                                .starts_paused = options->paused,
                                .watches_waits = options->continuous.triggers[TRIGGER_WAIT].text};
    VECTOR_EACH (pid, &session->target.pids)
        vector_push(&session->shown_target.pids, *pid);
    if (session->target.kind == TARGET_ATTACHED)
        attachment_init(&session->attachment, &session->target.pids, &session->target.seen_pids);
    session->paused = options->paused;
    session->delayed = delay_ns_of(options) > 0;
    TRY(collectors_create(session->collectors, session));
    if (session->shown_target.forgoes_samples && options->events.count)
        return error_usage("-e would sample the simulator, not the command. Leave it out");
    if (session->shown_target.forgoes_samples && is_continuous(&options->continuous))
        return error_usage(
            "a simulator gives its counts only as it ends. Leave out --rotate and --keep");
    return options->target.command.count
               ? launch_check(&session->launch, options->target.command.items[0])
               : NULL;
}

static size_t estimate_descriptors(const struct target *target)
{
    size_t thread_count = 1;
    struct process_stat stat;
    VECTOR_EACH (pid, &target->pids)
        thread_count += process_read_stat(*pid, &stat) ? stat.thread_count : 0;
    return SPARE_DESCRIPTORS +
           thread_count * target->online_cpus.count * DESCRIPTORS_PER_THREAD_AND_CPU;
}

/* Opening a named pipe waits for its reader, and Ctrl-C must be able to end that. */
static struct error *open_output(struct session *session, uint64_t start_unix_ns)
{
    if (is_continuous(&session->options->continuous))
        return segments_open(session, start_unix_ns);
    if (session->run.earlier_count)
        return NULL;
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, &session->own.original_mask, &blocked);
    struct error *error = output_file_open(&session->output, session->options->output);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return error;
}

/* Short copies take a second event on each thread and CPU, and a call on each to change over. */
static void size_stack_copies(struct session *session, size_t descriptor_count)
{
    struct sampling *sampling = &session->sampling;
    sampling->stack_bytes =
        stack_copy_bytes(hub_sample_ring_bytes(session->hub), sampling->frequency_hz);
    if (session->options->call_graph == CALL_GRAPH_DWARF &&
        hub_sample_rings_are_cramped(session->hub) &&
        descriptor_count <=
            MIN(TWINS_DESCRIPTOR_LIMIT, session->own.original_descriptor_limit.rlim_max))
        sampling->short_copies.policy.short_bytes = copy_policy_short_bytes(sampling->stack_bytes);
}

static struct error *open_file(struct session *session)
{
    const struct record_options *options = session->options;
    const uint64_t start_unix_ns = clock_read_ns(CLOCK_REALTIME) + delay_ns_of(options);
    TRY(open_output(session, start_unix_ns));
    const size_t descriptor_count = estimate_descriptors(&session->target);
    own_process_reserve_descriptors(&session->own, descriptor_count);
    const bool launches = session->target.kind == TARGET_LAUNCHED;
    session->enabled = !session_paused(session);
    TRY(hub_create((struct hub_settings){.cpus = &session->target.online_cpus,
                                         .chosen_cpus = session->target.chosen_cpus,
                                         .call_graph = options->call_graph,
                                         .enable_on_exec = launches && session->enabled,
                                         .launched = launches,
                                         .roster = session->roster,
                                         .clock_offset_ns = own_process_clock_offset_ns()},
                   &session->hub));
    size_stack_copies(session, descriptor_count);
    const struct series_file *first = session->segments.archive ? &session->segments.file : NULL;
    session->builder =
        builder_create(first ? first->output.fd : session->output.fd,
                       first ? first->path : session->output.description, &options->naming);
    if (first)
        builder_keep_history(session->builder);
    session->writer = builder_writer(session->builder);
    session_write_header(session, start_unix_ns);
    return NULL;
}

static struct error *fork_command(struct session *session)
{
    struct launch_plan plan = {0};
    VECTOR_EACH (argument, &session->options->target.command)
        vector_push(&plan.arguments, *argument);
    struct error *error = collectors_prepare_launch(session->collectors, &plan);
    if (!error)
        error = launch_fork(&session->launch, &plan, &session->own);
    vector_push(&session->shown_target.pids, (uint32_t)session->launch.pid);
    vector_deinit(&plan.arguments);
    vector_deinit(&plan.environment);
    vector_deinit(&plan.kept_fds);
    return error;
}

static void scan_processes(struct session *session)
{
    VECTOR_EACH (pid, &session->attachment.pids)
        tracker_scan_process(session->tracker, *pid);
}

/* The kernel takes its events from a process that gains privileges, as if that had exited. */
static void notice_privileged(void *context, uint32_t pid, UNUSED uint32_t tid,
                              UNUSED uint64_t time_ns, bool exec)
{
    struct session *session = context;
    const char *name = exec ? NULL : tracker_unloaded_program(session->tracker, pid);
    if (name)
        session_note(session, "target-privileged",
                     "%s is setuid, has file capabilities or is unreadable, so the kernel stopped "
                     "recording it and its children. Run krecord as the user that it runs as, or "
                     "attach as root",
                     name);
}

static struct error *open_events(struct session *session)
{
    struct event_set *tasks = NULL;
    TRY(hub_follow_tasks(session->hub, session->tracker, &tasks));
    TRY(session_place_events(session, tasks));
    if (!session->target.cpu_site.whole_cpu)
        session_observe_task_ends(session, notice_privileged, session);
    scan_processes(session);
    if (!session->shown_target.forgoes_samples) {
        TRY(cpu_time_open(&session->cpu_time, session, &session->target, &session->launch));
        TRY(sampling_open(&session->sampling));
    }
    TRY(collectors_start(session->collectors));
    if (session->segments.archive)
        TRY(watchers_start(session));
    if (session->target.kind == TARGET_ATTACHED) {
        session->cost.spares_threads = hub_leave_threads_alone(
            session->hub, !attachment_switches_seldom(&session->attachment));
        TRY(attachment_open(&session->attachment, session->hub));
    }
    scan_processes(session); /* for what changed before the kernel began to tell us */
    return NULL;
}

static void announce(struct session *session)
{
    const struct record_options *options = session->options;
    const char *target = session->target.description;
    if (session->delayed)
        session_inform(session, "starting in %s", format_duration(delay_ns_of(options)).text);
    if (target && options->duration_ns)
        session_inform(session, "recording %s for %s", target,
                       format_duration(options->duration_ns).text);
    else if (target)
        session_inform(session, "recording %s. Ctrl-C finishes the file", target);
    if (session->paused && target)
        session_inform(session, "paused until: kill -USR2 %d", getpid());
}

/* Opening the events may have taken seconds, which are no part of the recording. */
static void correct_start(struct session *session)
{
    const uint64_t start_unix_ns = clock_read_ns(CLOCK_REALTIME) + delay_ns_of(session->options);
    if (session_write_header(session, start_unix_ns))
        session->segments.origin_unix_ns = session->segments.file.name.start_unix_ns =
            start_unix_ns;
}

static struct error *start(struct session *session)
{
    TRY(plan(session));
    TRY(open_file(session));
    const struct record_options *options = session->options;
    session->live_code = live_code_create(session->builder);
    session->tracker = live_code_create_tracker(session->live_code, options->call_graph);
    if (session->target.kind == TARGET_LAUNCHED)
        TRY(fork_command(session));
    TRY(open_events(session));
    correct_start(session);
    TRY(writer_flush(session->writer));
    TRY(output_file_commit(&session->output));

    if (session->launch.held)
        run_begin(session);
    cpu_time_advance(&session->cpu_time, false);
    /* Time counts from when the events are on, however long it took to open them. */
    session->origin_clock_ns = monotonic_ns() + delay_ns_of(options);
    hub_set_origin(session->hub, session->origin_clock_ns);
    if (session->launch.held)
        TRY(launch_release(&session->launch));
    session->live = true;
    hub_set_enabled(session->hub, session->enabled);
    session_switch_events(session);
    announce(session);
    return NULL;
}

/* Gives up after that long, or when told to by a signal. */
static void await_command(struct session *session, uint64_t patience_ns)
{
    const uint64_t start_ns = monotonic_ns();
    while (launch_is_running(&session->launch)) {
        const uint64_t waited_ns = monotonic_ns() - start_ns;
        if (waited_ns >= patience_ns)
            return;
        const uint64_t left_ms = MIN(patience_ns - waited_ns, 60 * NS_PER_S) / NS_PER_MS + 1;
        poll(&(struct pollfd){.fd = session->own.signal_fd, .events = POLLIN}, 1, (int)left_ms);
        if (session_signal_ends_waiting(session) && patience_ns != SIGNAL_GRACE_NS)
            return;
    }
}

static void note_losses(struct session *session, bool all_counted)
{
    if (!all_counted)
        session_note(session, "losses-uncounted",
                     "a ring buffer filled up on a CPU that krecord may not run on, so more "
                     "records may have been lost than were counted");
    if (hub_lost_task_records(session->hub))
        session_note(session, "task-records-lost",
                     "the kernel dropped %s of forks, names and mappings, so some threads "
                     "and code may lack names. Give krecord more CPU time",
                     format_counted(hub_lost_task_records(session->hub), "records").text);
}

static void mention_survivors(struct session *session)
{
    if (session->launch.ended && session->end_reason == END_TARGET_EXITED &&
        !hub_targets_gone(session->hub))
        session_inform(session,
                       "%s has exited, and what it left running is recorded no further. Keep a "
                       "daemon in the foreground, or attach with -p or --name",
                       session->launch.program);
}

/* Returns how long the recording lasted. */
static uint64_t stop_events(struct session *session)
{
    collectors_wind_down(session->collectors, false);
    hub_set_enabled(session->hub, false);
    cpu_time_stop(&session->cpu_time, session->enabled);
    const uint64_t time_ns = session_time_ns(session, monotonic_ns());
    note_losses(session, hub_drain_to_end(session->hub));
    mention_survivors(session);
    collectors_finish(session->collectors, time_ns);
    session_write_status(session, time_ns);
    session_write(session);
    hub_close_events(session->hub);
    return time_ns;
}

static uint64_t file_bytes(const struct session *session)
{
    return session->run.earlier.written_bytes + writer_written_bytes(session->writer);
}

static void secure_output(struct session *session)
{
    AUTO_FREE char *remark = NULL;
    struct error *error = output_file_secure(&session->output, file_bytes(session), &remark);
    session->output_is_lost = error != NULL;
    if (error)
        session_fail(session, error);
    status_line_clear(&session->status_line);
    if (remark)
        message("%s", remark);
}

static struct end_record describe_end(struct session *session, uint64_t time_ns)
{
    if (session->end_reason == END_SIGNAL)
        await_command(session, SIGNAL_GRACE_NS);
    const struct launch *launch = &session->launch;
    struct end_record end = {session->end_reason,
                             launch->ended ? (uint64_t)launch->exit_status : NOT_MEASURED};
    run_describe(session, time_ns, &end);
    return end;
}

static void complete_segments(struct session *session, uint64_t time_ns)
{
    struct error *error = segments_finish(session, time_ns, describe_end(session, time_ns));
    session->output_is_lost = error != NULL;
    if (error)
        session_fail(session, error);
}

static void complete_file(struct session *session, uint64_t time_ns)
{
    builder_finish_names(session->builder);
    const struct end_record end = describe_end(session, time_ns);
    session_write(session);
    struct error *error = builder_end_segment(session->builder, &end);
    if (error)
        session_fail(session, error);
    run_decide_on_next(session);
    if (session->run.has_successor)
        return;
    if (session->failure) {
        output_file_trim(&session->output, file_bytes(session));
    } else {
        output_file_add_sums(&session->output, session->writer,
                             session->options->naming.size_limit_bytes);
        secure_output(session);
    }
    error = output_file_close(&session->output);
    if (error)
        session_fail(session, error);
}

static void report_ending(struct session *session, uint64_t time_ns)
{
    const char *command_fate = launch_is_running(&session->launch) ? "; the command runs on" : "";
    const struct error *failure = session->failure;
    status_line_clear(&session->status_line);
    if (session->interrupted_by_terminal && !session->options->quiet && isatty(STDERR_FILENO))
        fputc('\n', stderr); /* after the echo of Ctrl-C */
    if (session->output_is_lost)
        message("%s", failure->message);
    else if (failure)
        message("%s. The recording stopped there, and its first %s can be read%s%s",
                failure->message, format_size(file_bytes(session)).text, command_fate,
                failure->system_code == EPIPE ? ""
                                              : ". Make room, or choose another place with -o");
    else if (session->end_reason == END_SIZE_LIMIT)
        message("stopped at the size limit of %s%s. --max-size raises it",
                format_size(session->options->naming.size_limit_bytes +
                            session->run.earlier.written_bytes)
                    .text,
                command_fate);
    if (!failure)
        session_print_last_line(session, time_ns);
}

/* A command that runs on keeps its terminal and its exit status, as if we were not there. */
static int settle_with_command(struct session *session)
{
    const enum end_reason reason = session->end_reason;
    if (reason == END_DURATION)
        await_command(session, TERMINATION_GRACE_NS);
    else if (reason != END_SIGNAL || session->interrupted_by_terminal)
        await_command(session, FOR_EVER);
    if (launch_is_running(&session->launch))
        session_inform(session, "%s is still running, as pid %d", session->launch.program,
                       session->launch.pid);
    if (session->failure)
        return EXIT_RECORDER_FAILED;
    return reason == END_DURATION ? 0 : session->launch.exit_status;
}

static void terminate_if_due(struct session *session)
{
    if (session->end_reason == END_DURATION && launch_is_running(&session->launch))
        kill(session->launch.pid, SIGTERM);
}

/* A simulator writes its counts only as it ends, so that must come before the collectors finish. */
static void await_simulator(struct session *session)
{
    terminate_if_due(session);
    if (session->end_reason == END_DURATION || session->end_reason == END_SIGNAL)
        await_command(session, SIMULATOR_GRACE_NS);
}

static void record(struct session *session)
{
    const bool simulated = session->shown_target.forgoes_samples;
    session_run_loop(session);
    if (simulated)
        await_simulator(session);
    const uint64_t time_ns = stop_events(session);
    if (!simulated)
        terminate_if_due(session);
    if (session->segments.archive)
        complete_segments(session, time_ns);
    else
        complete_file(session, time_ns);
    if (session->run.has_successor) {
        session->run.earlier = run_add_up(session, time_ns);
        status_line_clear(&session->status_line);
        return;
    }
    report_ending(session, time_ns);
    if (!session->segments.archive && !session->failure) {
        struct hook hook = {session->options->continuous.on_file, HOOK_PATIENCE_NS};
        hook_add(&hook, session->options->output);
        hook_finish(&hook);
    }
}

static int abandon(struct session *session, const struct error *error)
{
    message("%s", error->message);
    launch_cancel(&session->launch);
    if (session->run.earlier_count)
        output_file_trim(&session->output, session->run.earlier.written_bytes);
    else
        output_file_withdraw(&session->output);
    if (session->segments.archive)
        output_file_withdraw(&session->segments.file.output);
    if (session->hub)
        hub_close_events(session->hub);
    if (session->ending && session->end_reason == END_SIGNAL)
        return 0; /* or a service manager would take its own stop for a failure */
    return session->launch.ended ? session->launch.exit_status : EXIT_RECORDER_FAILED;
}

/* All but what it takes to wait for the command, and what a next run takes over. */
static void release_resources(struct session *session)
{
    collectors_destroy(session->collectors);
    hub_destroy(session->hub);
    roster_destroy(session->roster);
    tracker_destroy(session->tracker);
    builder_destroy(session->builder);
    segments_deinit(&session->segments);
    live_code_destroy(session->live_code);
    cpu_time_deinit(&session->cpu_time);
    sampling_deinit(&session->sampling);
    attachment_deinit(&session->attachment);
    target_deinit(&session->target);
    vector_deinit(&session->shown_target.pids);
    vector_deinit(&session->leaf_only);
    vector_deinit(&session->watches);
    vector_deinit(&session->sample_watches);
    VECTOR_EACH (note, &session->notes)
        free((void *)note->message);
    vector_deinit(&session->notes);
    vector_deinit(&session->status.totals);
    vector_deinit(&session->status_before_segment.totals);
}

/* What the file may still grow by is the next run's limit. */
static void prepare_next_run(struct session *session, struct record_options *options,
                             uint64_t limit_bytes)
{
    const struct run_state run = {session->run.earlier_count + 1, session->run.earlier,
                                  session->run.input_offset};
    options->naming.size_limit_bytes =
        limit_bytes - MIN(run.earlier.written_bytes, limit_bytes - 1);
    release_resources(session);
    *session = (struct session){.options = options,
                                .collectors = session->collectors,
                                .own = session->own,
                                .run = run,
                                .output = session->output,
                                .note_codes = session->note_codes,
                                .origin_clock_ns = UINT64_MAX};
    malloc_trim(0); /* the command starts as our copy, and should find each run alike */
}

int recording_run(const struct record_options *given, collector_list *collectors)
{
    struct record_options options = *given;
    struct session session = {.options = &options,
                              .collectors = collectors,
                              .output = OUTPUT_FILE_CLOSED,
                              .origin_clock_ns = UINT64_MAX};
    AUTO_ERROR struct error *error = NULL;
    while (!(error = start(&session))) {
        record(&session);
        if (!session.run.has_successor)
            break;
        prepare_next_run(&session, &options, given->naming.size_limit_bytes);
    }
    int status = error ? abandon(&session, error) : 0;
    release_resources(&session);
    error_destroy(output_file_close(&session.output));
    interner_deinit(&session.note_codes);
    if (!error)
        status = settle_with_command(&session);
    error_destroy(session.failure);
    own_process_deinit(&session.own);
    return status;
}
