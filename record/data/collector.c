/* --data: which memory the CPU samples touch, and what SPE or IBS tell where there is either. */
#include "record/session/collector.h"

#include "common/accesses/deduction.h"
#include "common/base/clock.h"
#include "record/counters/operation_sampling.h"
#include "record/data/blocks.h"
#include "record/data/nodes.h"
#include "record/live/proc_text.h"

struct data_options {
    bool wanted;
};

static const struct option_spec option_specs[] = {
    {"data", 0, OPTION_FLAG, offsetof(struct data_options, wanted), NULL,
     "record which data the CPU samples touch, to find false sharing, large strides and remote "
     "memory; needs no PMU"},
    {0},
};

struct data_recording {
    struct session *session;
    struct access_sink sink;
    struct deduction deduction;
    struct node_map nodes;
    size_t located_count; /* of those that are pending */
    struct block_finder blocks;
    struct machine machine;
    struct operation_sampling *operations; /* NULL without them, or if --branches has them */
};

static struct error *data_create(struct session *session, const void *values, void **state)
{
    if (!((const struct data_options *)values)->wanted)
        return NULL;
    if (session_target(session)->forgoes_samples)
        return error_usage("--data needs CPU samples, which a simulated run lacks. Record it in a "
                           "run of its own");
    struct data_recording *data = *state = NEW(struct data_recording);
    data->session = session;
    machine_init(&data->machine, NULL);
    node_map_init(&data->nodes);
    return NULL;
}

static void data_destroy(void *state)
{
    struct data_recording *data = state;
    operation_sampling_destroy(data->operations);
    machine_deinit(&data->machine);
    block_finder_deinit(&data->blocks);
    node_map_deinit(&data->nodes);
    deduction_deinit(&data->deduction);
    access_sink_deinit(&data->sink);
    free(data);
}

static void on_sample(void *context, const struct perf_sample *sample, uint32_t stack)
{
    struct data_recording *data = context;
    const struct raw_stack *raw = &sample->stack;
    if (raw->in_kernel || raw->is_32_bit)
        return;
    struct pending_access access = {{.time_ns = sample->time_ns,
                                     .cpu = sample->cpu,
                                     .latency_cycles = NOT_MEASURED,
                                     .source_code = NOT_MEASURED,
                                     .weight = NOT_MEASURED,
                                     .sample_stack = stack},
                                    ACCESS_FROM_REGISTERS,
                                    .pid = raw->pid,
                                    .tid = raw->tid};
    if (!deduction_apply(&data->deduction, raw, &access))
        return;
    access.row.thread = tracker_thread(data->deduction.tracker, raw->pid, raw->tid);
    access_sink_add(&data->sink, access, raw->clock_ns);
}

static void on_operation(void *context, enum access_source source, const struct access_row *row,
                         const struct operation_origin *origin)
{
    struct data_recording *data = context;
    access_sink_add(&data->sink,
                    (struct pending_access){*row, source, .pid = origin->pid, .tid = origin->tid},
                    monotonic_ns());
}

static void on_mapping(void *context, uint32_t pid, UNUSED uint64_t time_ns)
{
    data_spaces_doubt_images(context, pid);
}

static void on_task_end(void *context, uint32_t pid, uint32_t tid, UNUSED uint64_t time_ns,
                        UNUSED bool exec)
{
    if (pid == tid)
        data_spaces_forget(context, pid);
}

static void start_hardware(struct data_recording *data)
{
    struct operation_sampling *operations = counters_operation_sampling(data->session);
    if (!operations && operation_source_find(&data->machine) != BRANCH_SOURCE_COUNTS) {
        AUTO_ERROR struct error *error =
            operation_sampling_start(data->session, &data->machine, &data->operations);
        if (error)
            session_note(data->session, "data-without-hardware",
                         "data addresses come from the samples' registers alone: %s",
                         error->message);
        else
            operation_sampling_forgo_branches(operations = data->operations);
    }
    if (operations)
        operation_sampling_hand_accesses(operations, on_operation, data);
}

static struct error *data_start(void *state)
{
    struct data_recording *data = state;
    struct session *session = data->session;
    data->sink.spaces = (struct data_spaces){session_tracker(session), proc_each_region};
    data->deduction = (struct deduction){session_tracker(session), HOST_ARCH};
    data->blocks.ledgers = heap_ledgers(session);
    session_add_lasting(session, &data_capture_schema, &data->nodes.capture);
    session_observe_samples(session, on_sample, data);
    session_observe_mappings(session, on_mapping, &data->sink.spaces);
    session_observe_task_ends(session, on_task_end, &data->sink.spaces);
    start_hardware(data);
    return NULL;
}

static void locate_pages(struct data_recording *data)
{
    if (data->operations)
        operation_sampling_read(data->operations);
    const size_t count = data->sink.pending.count - data->located_count;
    const int refusal =
        count ? node_map_locate(&data->nodes, data->sink.pending.items + data->located_count, count)
              : 0;
    data->located_count += count;
    if (refusal)
        session_note(data->session, "data-nodes-unknown",
                     "the kernel does not tell which node memory is on: %s. Record as the target's "
                     "user, and in a container allow move_pages()",
                     strerror(refusal));
}

static void write_pending(struct data_recording *data, uint64_t time_ns)
{
    if (data->blocks.ledgers)
        block_finder_apply(&data->blocks, &data->sink, time_ns);
    access_sink_write(&data->sink);
    data->located_count = 0;
}

static void data_tick(void *state, uint64_t time_ns)
{
    struct data_recording *data = state;
    locate_pages(data);
    if (time_ns >= data->blocks.due_ns)
        write_pending(data, time_ns);
}

static void data_pause(void *state, bool paused, UNUSED uint64_t time_ns)
{
    struct data_recording *data = state;
    if (data->operations)
        operation_sampling_pause(data->operations, paused);
}

static void data_end_segment(void *state, uint64_t time_ns)
{
    struct data_recording *data = state;
    locate_pages(data);
    write_pending(data, time_ns);
    access_sink_end_segment(&data->sink);
    if (data->operations)
        operation_sampling_note_losses(data->operations);
}

static void data_begin_segment(void *state, UNUSED uint64_t time_ns)
{
    deduction_begin_segment(&((struct data_recording *)state)->deduction);
}

static void data_retarget(void *state)
{
    const struct data_recording *data = state;
    if (data->operations)
        operation_sampling_retarget(data->operations);
}

static void data_finish(void *state, uint64_t time_ns)
{
    data_pause(state, true, time_ns);
    data_end_segment(state, time_ns);
}

const struct collector data_collector = {
    .title = "Data",
    .options = option_specs,
    .options_size = sizeof(struct data_options),
    .create = data_create,
    .start = data_start,
    .tick = data_tick,
    .pause = data_pause,
    .end_segment = data_end_segment,
    .begin_segment = data_begin_segment,
    .retarget = data_retarget,
    .finish = data_finish,
    .destroy = data_destroy,
};
