/* --topdown and --branches. Counters that cannot be had are a note, and the rest is recorded. */
#include "record/session/collector.h"

#include "common/base/clock.h"
#include "record/counters/branch_sampling.h"
#include "record/counters/counting.h"
#include "record/counters/hardware.h"
#include "record/counters/operation_sampling.h"
#include "record/counters/simulation.h"

/* Intervals grow with the recording, so that short runs have detail and long ones stay small. */
#define INTERVALS_SO_FAR 20
#define LONGEST_INTERVAL_NS NS_PER_S

enum branch_mode {
    BRANCHES_HARDWARE,
    BRANCHES_SIMULATE,
    BRANCHES_OFF
};

struct counter_options {
    uint32_t topdown_level;
    enum branch_mode branches;
};

struct counters {
    struct session *session;
    struct counter_options options;
    struct hardware hardware;
    struct error *no_hardware;
    struct counting *counting; /* these four may each be NULL */
    struct branch_sampling *sampling;
    struct operation_sampling *operations;
    struct simulation *simulation;
    uint64_t written_to_ns;
};

static struct error *parse_level(const char *text, void *member)
{
    uint32_t index = 0;
    TRY(parse_choice(text, "1|2|3", &index));
    *(uint32_t *)member = index + 1;
    return NULL;
}

static const struct option_spec option_specs[] = {
    {"topdown", 0, OPTION_CUSTOM, offsetof(struct counter_options, topdown_level), "LEVEL",
     "count where the CPU's pipeline loses its time, down to level 1, 2 (default) or 3", "2",
     parse_level},
    {"branches", 0, OPTION_CHOICE, offsetof(struct counter_options, branches), "hardware|simulate",
     "find mispredicted branches; simulate needs no PMU, but runs the command under valgrind, "
     "about 50 times slower and without CPU samples",
     "hardware"},
    {0},
};

static struct error *counters_create(struct session *session, const void *values, void **state)
{
    const struct counter_options *options = values;
    if (!options->topdown_level && options->branches == BRANCHES_OFF)
        return NULL;
    struct simulation *simulation = NULL;
    if (options->branches == BRANCHES_SIMULATE) {
        TRY(simulation_create(session, &simulation));
        session_forgo_samples(session);
    }
    struct counters *counters = *state = NEW(struct counters);
    *counters = (struct counters){session, *options, .simulation = simulation};
    counters->no_hardware =
        simulation ? error_failed("in a simulated recording the counters would measure valgrind. "
                                  "Record it in a run of its own")
                   : hardware_init(&counters->hardware, options->topdown_level,
                                   options->branches == BRANCHES_HARDWARE);
    return NULL;
}

static void counters_destroy(void *state)
{
    struct counters *counters = state;
    simulation_destroy(counters->simulation);
    branch_sampling_destroy(counters->sampling);
    operation_sampling_destroy(counters->operations);
    counting_destroy(counters->counting);
    hardware_deinit(&counters->hardware);
    error_destroy(counters->no_hardware);
    free(counters);
}

static struct error *counters_prepare_launch(void *state, struct launch_plan *plan)
{
    const struct counters *counters = state;
    if (counters->simulation)
        simulation_wrap(counters->simulation, plan);
    return NULL;
}

static void note_no_branches(struct session *session, const char *cause)
{
    session_note(session, NOTE_NO_BRANCHES, "branches are not recorded: %s. " SIMULATION_REMEDY,
                 cause);
}

/* False if the core's own counters do as well, or must. */
static bool start_operation_sampling(struct counters *counters)
{
    const struct hardware *hardware = &counters->hardware;
    const enum branch_source source = hardware_operation_source(hardware);
    if (source == BRANCH_SOURCE_COUNTS)
        return false;
    AUTO_ERROR struct error *error =
        operation_sampling_start(counters->session, &hardware->machine, &counters->operations);
    if (error)
        session_note(counters->session, "branches-inexact",
                     "mispredicts are not located exactly: %s", error->message);
    else
        session_add_lasting(counters->session, &branch_source_schema,
                            &(struct branch_source_record){source});
    return !error;
}

static void start_branch_sampling(struct counters *counters)
{
    const struct hardware *hardware = &counters->hardware;
    enum branch_source source = hardware->branch_source;
    AUTO_ERROR struct error *error =
        source == BRANCH_SOURCE_COUNTS
            ? error_failed("this PMU counts them, but cannot sample them")
            : branch_sampling_start(counters->session, hardware->plans.items, hardware->plans.count,
                                    source, &counters->sampling);
    if (error) {
        source = BRANCH_SOURCE_COUNTS;
        session_note(counters->session, NOTE_NO_BRANCH_SITES,
                     "mispredicts are not located: %s. " SIMULATION_REMEDY, error->message);
    }
    session_add_lasting(counters->session, &branch_source_schema,
                        &(struct branch_source_record){source});
}

static void note_missing_trees(const struct counters *counters)
{
    VECTOR_EACH (plan, &counters->hardware.plans) {
        if (!plan->has_tree)
            session_note(counters->session, NOTE_TOPDOWN_LIMITED,
                         "there is no top-down tree for %s, as %s. IPC, stalls and miss rates are "
                         "counted instead",
                         plan->model.name,
                         cpu_model_formula(&plan->model, "retiring")
                             ? "the kernel or hypervisor does not offer its slot counters"
                             : "no slot counters are known for it");
    }
}

static struct error *counters_start(void *state)
{
    struct counters *counters = state;
    const struct hardware *hardware = &counters->hardware;
    const bool topdown = counters->options.topdown_level;
    if (counters->simulation)
        simulation_start(counters->simulation);
    if (!counters->no_hardware && (topdown || hardware->counts_branches))
        counters->no_hardware = counting_start(counters->session, hardware->plans.items,
                                               hardware->plans.count, &counters->counting);
    const struct error *cause = counters->no_hardware;
    if (topdown && cause)
        session_note(counters->session, NOTE_NO_TOPDOWN, "top-down is not recorded: %s",
                     cause->message);
    else if (topdown)
        note_missing_trees(counters);

    if (counters->options.branches != BRANCHES_HARDWARE || start_operation_sampling(counters))
        return NULL;
    if (cause || !hardware->counts_branches)
        note_no_branches(counters->session, cause ? cause->message : NO_BRANCH_EVENTS);
    else
        start_branch_sampling(counters);
    return NULL;
}

/* Reading delivers samples, so all of it comes first: a segment may end with nothing pending. */
static void write_interval(struct counters *counters)
{
    const uint64_t now_ns = session_time_ns(counters->session, monotonic_ns());
    if (counters->operations)
        operation_sampling_read(counters->operations);
    if (counters->sampling)
        branch_sampling_read(counters->sampling);
    if (counters->counting)
        counting_write_interval(counters->counting, counters->written_to_ns, now_ns);
    if (counters->sampling)
        branch_sampling_write_interval(counters->sampling, counters->written_to_ns, now_ns);
    if (counters->operations)
        operation_sampling_write_interval(counters->operations, counters->written_to_ns, now_ns);
    counters->written_to_ns = now_ns;
}

static void counters_tick(void *state, uint64_t time_ns)
{
    struct counters *counters = state;
    if (counters->simulation)
        simulation_collect(counters->simulation);
    if (counters->counting)
        counting_tick(counters->counting);
    if (time_ns >= counters->written_to_ns + MIN(time_ns / INTERVALS_SO_FAR, LONGEST_INTERVAL_NS))
        write_interval(counters);
}

static void counters_pause(void *state, bool paused, UNUSED uint64_t time_ns)
{
    struct counters *counters = state;
    if (counters->counting)
        counting_pause(counters->counting, paused);
    if (counters->operations)
        operation_sampling_pause(counters->operations, paused);
    write_interval(counters);
    if (counters->simulation)
        session_note(counters->session, "simulation-unpaused",
                     "the simulation cannot pause, so its counts cover the whole run");
}

static void counters_end_segment(void *state, UNUSED uint64_t time_ns)
{
    struct counters *counters = state;
    write_interval(counters);
    if (counters->counting)
        counting_note_losses(counters->counting);
    if (counters->sampling)
        branch_sampling_note_losses(counters->sampling);
    if (counters->operations)
        operation_sampling_note_losses(counters->operations);
}

static void counters_begin_segment(void *state, UNUSED uint64_t time_ns)
{
    struct counters *counters = state;
    if (counters->counting)
        counting_begin_segment(counters->counting);
}

static void counters_retarget(void *state)
{
    const struct counters *counters = state;
    if (counters->operations)
        operation_sampling_retarget(counters->operations);
}

static void counters_finish(void *state, uint64_t time_ns)
{
    struct counters *counters = state;
    if (counters->simulation)
        simulation_finish(counters->simulation, time_ns);
    if (counters->operations)
        operation_sampling_pause(counters->operations, true);
    counters_end_segment(counters, time_ns);
}

const struct collector counters_collector = {
    .title = "Counters",
    .options = option_specs,
    .options_size = sizeof(struct counter_options),
    .option_defaults = &(const struct counter_options){.branches = BRANCHES_OFF},
    .create = counters_create,
    .prepare_launch = counters_prepare_launch,
    .start = counters_start,
    .tick = counters_tick,
    .pause = counters_pause,
    .end_segment = counters_end_segment,
    .begin_segment = counters_begin_segment,
    .retarget = counters_retarget,
    .finish = counters_finish,
    .destroy = counters_destroy,
    .check = hardware_check,
};

struct operation_sampling *counters_operation_sampling(struct session *session)
{
    const struct counters *counters = session_collector_state(session, &counters_collector);
    return counters ? counters->operations : NULL;
}
