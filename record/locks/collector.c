/* --locks: chooses how locks and waits are captured, and drives the parts that do it. */
#include "record/session/collector.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "record/locks/holdups.h"
#include "record/locks/kernel/kernel.h"
#include "record/locks/probes/probes.h"
#include "record/locks/probes/uprobes.h"
#include "record/locks/trace/capture.h"

enum hold_timing {
    HOLDS_SAMPLED,
    HOLDS_ALL
};

struct lock_options {
    const char *mode;
    string_vector functions;
    enum hold_timing holds;
};

static const struct option_spec option_specs[] = {
    {"locks", 0, OPTION_STRING, offsetof(struct lock_options, mode), "trace|exact",
     "record locks and waits too: trace uses the kernel's tracepoints, exact preloads a library "
     "(default: trace where permitted)",
     .implied = "auto"},
    {"lock-functions", 0, OPTION_STRINGS, offsetof(struct lock_options, functions), "LIST",
     "only these lock functions, and probe those that are the program's own: names or wildcards, "
     "separated by commas"},
    {"lock-holds", 0, OPTION_CHOICE, offsetof(struct lock_options, holds), "sampled|all",
     "which holds exact mode times; all is slower (default: sampled)"},
    {0},
};

struct locks {
    struct session *session;
    enum lock_mode mode;
    struct selection selection;
    struct lock_tracepoints tracepoints;
    struct error *why_not_trace;
    const char *command;

    struct ledger *ledger;
    struct holdups *holdups; /* if a trigger watches waits */
    struct exact *exact;
    struct kernel_capture *kernel;
    struct capture *capture;
    struct probes *probes;
};

static void locks_destroy(void *state)
{
    struct locks *locks = state;
    probes_destroy(locks->probes);
    kernel_capture_destroy(locks->kernel);
    capture_destroy(locks->capture);
    exact_destroy(locks->exact);
    if (locks->ledger)
        holdups_destroy(locks->holdups);
    ledger_destroy(locks->ledger);
    if (locks->why_not_trace)
        error_destroy(locks->why_not_trace);
    lock_tracepoints_deinit(&locks->tracepoints);
    selection_deinit(&locks->selection);
    free(locks);
}

static struct error *create_kernel_capture(struct locks *locks)
{
    struct roster *roster;
    TRY(session_roster(locks->session, &roster));
    return kernel_capture_create(roster, &locks->kernel);
}

static struct error *choose_mode(struct locks *locks, const struct lock_options *options)
{
    const bool launched = session_target(locks->session)->kind == TARGET_LAUNCHED;
    const bool automatic = !options->mode || string_equal(options->mode, "auto");
    uint32_t choice = options->holds == HOLDS_ALL ? LOCK_MODE_EXACT : LOCK_MODE_TRACE;
    struct error *error = automatic ? NULL : parse_choice(options->mode, "trace|exact", &choice);
    if (error)
        return error_prefix(error, "--locks");
    locks->mode = choice;
    if (choice == LOCK_MODE_EXACT)
        return launched ? NULL
                        : error_usage("exact mode preloads a library, so it needs a command to "
                                      "launch. For a running process use --locks=trace");
    if (options->holds == HOLDS_ALL)
        return error_usage("--lock-holds all needs --locks=exact: trace mode sees only the holds "
                           "that follow a wait");
    AUTO_ERROR struct error *why_not_kernel = create_kernel_capture(locks);
    if (!why_not_kernel)
        return NULL;
    locks->why_not_trace = lock_tracepoints_init(&locks->tracepoints);
    if (locks->why_not_trace && !automatic)
        return error_failed("cannot trace locks: %s; or use %s", locks->why_not_trace->message,
                            launched ? "--locks=exact" : "plain --locks for what /proc can tell");
    if (locks->why_not_trace)
        locks->mode = launched ? LOCK_MODE_EXACT : LOCK_MODE_SWITCHES;
    return NULL;
}

static void remove_abandoned_probes(void)
{
    CLEANUP(uprobes_deinit) struct uprobes uprobes;
    AUTO_ERROR UNUSED struct error *not_permitted = uprobes_init(&uprobes);
}

static struct error *locks_create(struct session *session, const void *values, void **state)
{
    const struct lock_options *options = values;
    if (!options->mode && !options->functions.count && options->holds == HOLDS_SAMPLED &&
        !session_target(session)->watches_waits)
        return NULL;
    if (session_target(session)->forgoes_samples)
        return error_usage("--locks would time the simulator, not the command. Record locks in a "
                           "run of their own");
    if (session_target(session)->some_cpus_only)
        return error_usage(
            "--locks cannot time a wait that ends on a CPU that is not recorded. Leave out -C");
    struct locks *locks = *state = NEW(struct locks);
    *locks = (struct locks){.session = session, .tracepoints.trial_fd = -1};
    VECTOR_EACH (list, &options->functions)
        TRY(selection_add(&locks->selection, *list));
    const struct exact_options exact = {selection_claim_standard(&locks->selection),
                                        options->holds == HOLDS_ALL};
    TRY(choose_mode(locks, options));
    if (locks->mode == LOCK_MODE_EXACT)
        TRY(exact_create(session, &exact, &locks->exact));
    if (options->functions.count)
        locks->probes = probes_create(session, &locks->selection);
    else
        remove_abandoned_probes();
    return NULL;
}

static struct error *locks_prepare_launch(void *state, struct launch_plan *plan)
{
    struct locks *locks = state;
    locks->command = plan->arguments.items[0];
    /* The library would see none of Java's locks, whereas switches and the JVM's memory do. */
    if (locks->why_not_trace && !locks->probes && session_target(locks->session)->reads_runtimes &&
        string_equal(path_basename(locks->command), "java")) {
        exact_destroy(TAKE(locks->exact));
        locks->mode = LOCK_MODE_SWITCHES;
    }
    if (locks->exact)
        exact_prepare_launch(locks->exact, plan);
    return NULL;
}

static void explain_mode(const struct locks *locks)
{
    if (locks->mode == LOCK_MODE_SWITCHES)
        session_note(locks->session, "locks-switches-only",
                     "only time off the CPU and deadlocks are recorded, and only waits over 0.1 s "
                     "have a lock and a call site; holders, holds and spinning are missing. For "
                     "those, launch the program with --locks=exact, or allow tracing: %s",
                     locks->why_not_trace->message);
    else if (locks->why_not_trace)
        message("recording locks in exact mode, as tracing is not possible: %s",
                locks->why_not_trace->message);
    if (locks->mode == LOCK_MODE_TRACE &&
        session_target(locks->session)->call_graph != CALL_GRAPH_DWARF)
        session_note(locks->session, "locks-need-stacks",
                     "a lock's kind is read from the stack, so without --call-graph dwarf idle "
                     "threads may appear to be contending for a futex");
}

static void on_waits(void *context, const struct ledger_wait *wait, uint64_t count,
                     uint64_t longest_ns)
{
    holdups_add_waits(context, wait, count, longest_ns);
}

static void on_cpu_sample(void *context, const struct perf_sample *sample, uint32_t stack)
{
    if (!sample->stack.in_kernel)
        holdups_add_work(context, stack);
}

static void watch_holdups(struct locks *locks)
{
    locks->holdups = holdups_create(session_tracker(locks->session));
    ledger_observe(locks->ledger, (struct wait_observer){locks->holdups, on_waits});
    session_observe_samples(locks->session, on_cpu_sample, locks->holdups);
}

/* A wait that never ends has had its file, and must not keep the trigger from firing for others. */
static void tell_holdups(const struct locks *locks, uint64_t time_ns)
{
    const uint64_t fired_ns = session_wait_trigger_ns(locks->session);
    holdups_ignore_beyond(locks->holdups, time_ns - MIN(time_ns, fired_ns));
    machine_show_sleeps(capture_machine(locks->capture), time_ns,
                        (struct wait_observer){locks->holdups, on_waits});
    session_tell_wait(locks->session, holdups_take_longest_ns(locks->holdups));
}

static struct error *locks_start(void *state)
{
    static const uint32_t traced =
        MEASURES_HOLDS | MEASURES_BLAME | MEASURES_SPIN | MEASURES_RUNQUEUE;
    struct locks *locks = state;
    const bool tracing = locks->mode == LOCK_MODE_TRACE;
    locks->ledger = ledger_create(session_writer(locks->session), session_tracker(locks->session));
    if (session_target(locks->session)->watches_waits)
        watch_holdups(locks);
    locks->capture = capture_create(
        &(struct capture_setup){locks->session, locks->ledger, &locks->selection,
                                tracing && !locks->kernel ? &locks->tracepoints : NULL,
                                locks->exact, .fed = locks->kernel != NULL});
    const uint32_t always = MEASURES_OFF_CPU | MEASURES_DEADLOCKS | capture_prepare(locks->capture);
    if (locks->exact)
        exact_start(locks->exact, locks->ledger, always);
    else
        ledger_describe(locks->ledger, locks->mode,
                        always | MEASURES_LOCKS | (tracing ? traced : 0));
    explain_mode(locks);
    if (locks->probes)
        probes_start(locks->probes, locks->ledger, locks->command);
    if (locks->kernel)
        TRY(kernel_capture_start(locks->kernel, locks->session, locks->capture));
    return capture_start(locks->capture);
}

static void locks_tick(void *state, uint64_t time_ns)
{
    struct locks *locks = state;
    if (locks->exact)
        exact_tick(locks->exact, time_ns);
    if (locks->probes)
        probes_tick(locks->probes, time_ns);
    if (locks->kernel)
        kernel_capture_tick(locks->kernel, time_ns);
    capture_tick(locks->capture, time_ns);
    ledger_tick(locks->ledger, time_ns);
    if (locks->holdups)
        tell_holdups(locks, time_ns);
}

static void locks_wind_down(void *state, bool events_go_on)
{
    struct locks *locks = state;
    if (locks->kernel)
        kernel_capture_wind_down(locks->kernel, events_go_on);
}

static void locks_pause(void *state, bool paused, uint64_t time_ns)
{
    struct locks *locks = state;
    if (locks->exact)
        exact_pause(locks->exact, paused, time_ns);
    if (locks->kernel)
        kernel_capture_pause(locks->kernel, paused, time_ns);
    capture_pause(locks->capture, paused, time_ns);
}

static void locks_end_segment(void *state, uint64_t time_ns)
{
    struct locks *locks = state;
    if (locks->exact)
        exact_end_segment(locks->exact, time_ns);
    if (locks->kernel)
        kernel_capture_end_segment(locks->kernel, time_ns);
    capture_end_segment(locks->capture, time_ns);
    if (locks->probes)
        probes_end_segment(locks->probes);
    ledger_flush(locks->ledger, time_ns);
}

static void locks_begin_segment(void *state, uint64_t time_ns)
{
    struct locks *locks = state;
    ledger_begin_segment(locks->ledger);
    if (locks->holdups)
        holdups_begin_segment(locks->holdups);
    if (locks->exact)
        exact_begin_segment(locks->exact);
    if (locks->kernel)
        kernel_capture_begin_segment(locks->kernel, time_ns);
    capture_begin_segment(locks->capture);
    if (locks->probes)
        probes_begin_segment(locks->probes);
}

static void locks_finish(void *state, uint64_t time_ns)
{
    struct locks *locks = state;
    if (locks->exact)
        exact_finish(locks->exact, time_ns);
    if (locks->kernel)
        kernel_capture_finish(locks->kernel, time_ns);
    capture_finish(locks->capture, time_ns);
    if (locks->probes)
        probes_finish(locks->probes);
    ledger_flush(locks->ledger, time_ns);
}

/* Takes the error over. */
static void report_capability(capability_visitor *visit, void *context, const char *name,
                              struct error *error, const char *gives)
{
    AUTO_ERROR struct error *owned = error;
    visit(context, &(struct capability){name, !owned, owned ? owned->message : gives});
}

static void locks_check(capability_visitor *visit, void *context)
{
    CLEANUP(lock_tracepoints_deinit) struct lock_tracepoints tracepoints;
    CLEANUP(uprobes_deinit) struct uprobes uprobes;
    struct kernel_capture *kernel = NULL;
    struct roster *roster;
    report_capability(visit, context, "waits by BPF",
                      roster_create(&roster) ?: kernel_capture_create(roster, &kernel),
                      "--locks=trace uses it: it costs less, and sees every waker");
    const bool by_bpf = kernel != NULL;
    kernel_capture_destroy(kernel);
    roster_destroy(roster);
    report_capability(visit, context, "tracepoints", lock_tracepoints_init(&tracepoints),
                      by_bpf ? "futex and scheduler events, should BPF be unavailable"
                             : "futex and scheduler events, which --locks=trace uses");
    report_capability(visit, context, "uprobes", uprobes_init(&uprobes),
                      "the program's own functions, for --lock-functions");
    report_capability(visit, context, "exact locks", exact_check(),
                      "the preloaded library, for --locks=exact");
}

const struct collector locks_collector = {
    .title = "Locks and waits",
    .options = option_specs,
    .options_size = sizeof(struct lock_options),
    .create = locks_create,
    .prepare_launch = locks_prepare_launch,
    .start = locks_start,
    .tick = locks_tick,
    .wind_down = locks_wind_down,
    .pause = locks_pause,
    .end_segment = locks_end_segment,
    .begin_segment = locks_begin_segment,
    .finish = locks_finish,
    .destroy = locks_destroy,
    .check = locks_check,
};
