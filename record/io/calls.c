#include "record/io/calls.h"

#include "common/base/clock.h"
#include "record/io/batch.h"
#include "record/io/bypasses.h"
#include "record/io/names.h"
#include "record/io/syscalls.h"
#include "record/io/targets.h"
#include "record/target/own_process.h"

#include <unistd.h>

#define ROUND_NS (500 * NS_PER_MS)
/* For the estimate of cost: counting a call takes as long as so many plain looks at one. */
#define LOOKS_A_CALL 2
#define STACK_COPY_BYTES (24 * KIB)
/* A program is done in microseconds, unless its thread is preempted or its machine stopped. */
#define WRITER_PATIENCE_NS NS_PER_S
#define WRITER_PAUSE_US 20

/* A sum that has been taken from the kernel. */
struct taken_sum {
    struct io_sum_key key;
    struct io_sum sum;
    struct io_target_record target;
    bool was_held; /* for a round, as its stack was still in the rings */
};
typedef VECTOR(struct taken_sum) taken_sum_vector;

struct io_calls {
    struct session *session;
    struct loaded *programs;
    struct io_control *control; /* shared with the kernel */
    uint64_t clock_offset_ns;
    struct io_callers callers;
    struct io_targets targets;
    struct io_bypasses bypasses;
    taken_sum_vector held;
    struct arena held_names;
    uint64_t due_ns;
    uint64_t taken_sums, told_lost_calls;
    bool segment_has_calls;
};

/* What one round takes from the kernel. */
struct io_round {
    struct io_calls *calls;
    bool is_last;
    struct arena names;
    struct id_map target_numbers; /* by the kernel's id: an index plus one */
    VECTOR(struct io_target_record) targets;
    struct io_batch batch;
    taken_sum_vector held;
    uint64_t call_count;
};

static struct error *load(struct io_calls *calls, const struct roster *roster)
{
    TRY(loaded_create(OBJECT_IO, roster_object(roster), &calls->programs));
    TRY(loaded_share(calls->programs, ".bss", (void **)&calls->control));
    io_describe_syscalls(calls->control);
    return NULL;
}

struct error *io_calls_create(const struct roster *roster, struct io_calls **calls)
{
    *calls = NEW(struct io_calls);
    struct error *error = load(*calls, roster);
    if (error)
        io_calls_destroy(TAKE(*calls));
    return error;
}

void io_calls_destroy(struct io_calls *calls)
{
    if (!calls)
        return;
    loaded_destroy(calls->programs);
    io_callers_deinit(&calls->callers);
    io_targets_deinit(&calls->targets);
    io_bypasses_deinit(&calls->bypasses);
    vector_deinit(&calls->held);
    arena_deinit(&calls->held_names);
    free(calls);
}

const struct loaded *io_calls_object(const struct io_calls *calls)
{
    return calls->programs;
}

/* Stacks. */

static void on_stack(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct io_calls *calls = context;
    struct io_ticket ticket;
    if (sample->shed || sample->raw.size < sizeof(ticket)) {
        calls->control->epoch++;
        return;
    }
    memcpy(&ticket, sample->raw.data, sizeof(ticket));
    struct tracker *tracker = session_tracker(calls->session);
    const uint32_t thread = tracker_thread(tracker, sample->stack.pid, sample->stack.tid);
    io_callers_add(&calls->callers, &ticket, thread,
                   tracker_certain_stack(tracker, &sample->stack));
}

static struct error *open_stacks(struct io_calls *calls)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_BPF_OUTPUT,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_RAW,
                                         .exclude_callchain_kernel = true};
    const struct event_request request = {"the stacks of input and output",
                                          &attr,
                                          1,
                                          .ring = RING_STACKS,
                                          .stack_bytes = STACK_COPY_BYTES,
                                          .filtered_in_kernel = true,
                                          .context = calls,
                                          .on_sample = on_stack};
    struct event_set *set;
    TRY(session_open_events(calls->session, &request, &set));
    uint32_t cpu;
    int fd;
    for (size_t index = 0; (fd = event_set_descriptor(set, index, &cpu)) >= 0; index++)
        TRY(loaded_put(calls->programs, "io_stacks", cpu, (uint32_t)fd));
    return NULL;
}

/* Rounds. */

static void add_target(struct io_round *round, uint64_t id, struct io_target_record target)
{
    vector_push(&round->targets, target);
    id_map_set(&round->target_numbers, id, (uint32_t)round->targets.count);
}

static void take_target(void *context, const void *key, const void *value)
{
    struct io_round *round = context;
    add_target(round, *(const uint64_t *)key, io_name_target(value, &round->names));
}

/* False if its stack may yet come. */
static bool book(struct io_round *round, const struct taken_sum *taken)
{
    struct io_calls *calls = round->calls;
    const struct io_sum_key *key = &taken->key;
    const struct io_origin *origins = io_callers_of_ticket(&calls->callers, key->ticket);
    const io_origin_vector *of_path = io_callers_of_path(&calls->callers, key->path);
    const bool is_of_disk = !taken->sum.pid;
    if (!is_of_disk && !origins && (key->ticket || !of_path) && !taken->was_held && !round->is_last)
        return false;
    of_path = of_path ?: io_callers_of_path(&calls->callers, taken->sum.coarse_path);
    struct io_origin unknown = {.samples = 1};
    size_t count = 1;
    if (!origins && of_path) {
        origins = of_path->items;
        count = of_path->count;
    } else if (!origins && !is_of_disk) {
        unknown.thread =
            tracker_thread(session_tracker(calls->session), taken->sum.pid, key->writer);
    }
    const struct io_tally_key tally_key = {
        .target = io_targets_add(&calls->targets, session_writer(calls->session), taken->target),
        .operation = key->operation,
        .flags = key->flags,
        .size_class = key->size_class};
    io_batch_add(&round->batch, tally_key, &taken->sum, origins ?: &unknown, count);
    return true;
}

static void take_sum(void *context, const void *key, const void *value)
{
    struct io_round *round = context;
    struct io_calls *calls = round->calls;
    struct taken_sum taken = {*(const struct io_sum_key *)key, *(const struct io_sum *)value,
                              .target = {.name = "[unknown]"}};
    const uint32_t number = id_map_get(&round->target_numbers, taken.key.target);
    if (number)
        taken.target = round->targets.items[number - 1];
    taken.sum.first_ns =
        session_time_ns(calls->session, taken.sum.first_ns + calls->clock_offset_ns);
    taken.sum.last_ns = session_time_ns(calls->session, taken.sum.last_ns + calls->clock_offset_ns);
    round->call_count += taken.sum.pid ? taken.sum.calls : 0;
    calls->taken_sums++;
    if (taken.key.operation == OPERATION_MAP) {
        io_bypasses_add(&calls->bypasses, calls->session, IO_BY_MAPPING, taken.target.name);
    } else if (!book(round, &taken)) {
        taken.was_held = true;
        vector_push(&round->held, taken);
    }
}

/* Returns the generation that the programs have left. */
static uint32_t change_generation(struct io_control *control)
{
    const uint32_t left = __atomic_fetch_add(&control->generation, 1, __ATOMIC_SEQ_CST);
    const uint64_t deadline_ns = monotonic_ns() + WRITER_PATIENCE_NS;
    for (size_t i = 0; i < IO_WRITER_SLOTS; i++)
        while (__atomic_load_n(&control->writers[i].count, __ATOMIC_SEQ_CST) &&
               monotonic_ns() < deadline_ns)
            usleep(WRITER_PAUSE_US);
    return left;
}

static struct error *take_generation(struct io_round *round)
{
    struct loaded *programs = round->calls->programs;
    const bool is_odd = change_generation(round->calls->control) % 2;
    add_target(round, TARGET_ID_ALL_FILES,
               (struct io_target_record){.kind = IO_TARGET_FILE, .name = "[all files]"});
    add_target(round, TARGET_ID_MAPPED_FILES,
               (struct io_target_record){.kind = IO_TARGET_FILE, .name = "[mapped files]"});
    TRY(loaded_drain(programs, is_odd ? "odd_targets" : "even_targets", take_target, round));
    return loaded_drain(programs, is_odd ? "odd_sums" : "even_sums", take_sum, round);
}

static void write_round(struct io_calls *calls, const struct io_round *round)
{
    struct session *session = calls->session;
    const uint64_t lost_calls =
        calls->control->lost_calls + loaded_skipped_runs(calls->programs, "on_sys_exit");
    if (round->batch.sums.count || lost_calls > calls->told_lost_calls || !calls->segment_has_calls)
        io_batch_write(&round->batch, session_writer(session), session_segment_start_ns(session),
                       lost_calls - calls->told_lost_calls);
    calls->told_lost_calls = lost_calls;
    calls->segment_has_calls = true;
    session_count_syscalls(session, round->call_count * LOOKS_A_CALL);
    for (enum io_bypass bypass = 0; bypass < IO_BYPASS_COUNT; bypass++)
        if (calls->control->bypassed[bypass])
            io_bypasses_add(&calls->bypasses, session, bypass, "");
    if (calls->targets.has_folded)
        session_note(session, "io-targets-folded",
                     "there were more than %d files and sockets, so later ones share names with a "
                     "star. --rotate starts the count again with each file",
                     IO_DISTINCT_TARGET_LIMIT);
}

static void run_round(struct io_calls *calls, bool is_last)
{
    struct io_round round = {calls, is_last};
    VECTOR_EACH (taken, &calls->held)
        book(&round, taken);
    AUTO_ERROR struct error *error = take_generation(&round);
    if (error)
        session_note(calls->session, "io-unread", "reads and writes are missing: %s",
                     error->message);
    write_round(calls, &round);
    calls->control->epoch += io_callers_next_round(&calls->callers);

    vector_deinit(&calls->held);
    arena_deinit(&calls->held_names);
    calls->held = round.held;
    calls->held_names = round.names;
    id_map_deinit(&round.target_numbers);
    vector_deinit(&round.targets);
    io_batch_deinit(&round.batch);
}

/* The collector's steps. */

void io_calls_pause(struct io_calls *calls, bool paused)
{
    calls->control->from_ns = paused ? 0 : monotonic_ns() - calls->clock_offset_ns;
}

void io_calls_retarget(struct io_calls *calls)
{
    if (session_target(calls->session)->kind != TARGET_LAUNCHED)
        io_bypasses_scan(&calls->bypasses, calls->session);
}

struct error *io_calls_start(struct io_calls *calls, struct session *session)
{
    calls->session = session;
    calls->clock_offset_ns = own_process_clock_offset_ns();
    TRY(open_stacks(calls));
    io_calls_retarget(calls);
    io_calls_pause(calls, session_paused(session));
    return NULL;
}

void io_calls_tick(struct io_calls *calls, uint64_t time_ns)
{
    const bool is_filling = calls->control->added_sums - calls->taken_sums > IO_SUM_LIMIT / 8;
    if (time_ns < calls->due_ns && !is_filling)
        return;
    calls->due_ns = time_ns + ROUND_NS;
    run_round(calls, false);
}

void io_calls_end_segment(struct io_calls *calls)
{
    run_round(calls, false);
}

static void carry(void *context, struct io_origin *origin)
{
    origin->thread = session_carry_thread(context, origin->thread);
    origin->stack = session_carry_stack(context, origin->stack);
}

void io_calls_begin_segment(struct io_calls *calls)
{
    io_callers_each(&calls->callers, carry, calls->session);
    io_targets_deinit(&calls->targets);
    calls->segment_has_calls = false;
}

void io_calls_finish(struct io_calls *calls)
{
    io_calls_pause(calls, true);
    run_round(calls, true);
}
