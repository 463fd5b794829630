#include "record/counters/spe_sampling.h"

#include "common/base/clock.h"
#include "common/cli/units.h"
#include "common/operations/spe.h"
#include "record/counters/spe_events.h"
#include "record/counters/system_counter.h"
#include "record/target/own_process.h"

#define STINT_LIMIT 65536
#define NOTABLE_COLLISION_PCT 10

/* A thread had the CPU until then. */
struct stint {
    uint64_t until_clock_ns;
    uint32_t pid, tid;
};
typedef VECTOR(struct stint) stint_vector;

struct spe_sampling {
    struct session *session;
    struct operation_sink *sink;
    struct spe_events events;
    stint_vector *stints; /* for each ring, since its last chunk */
    struct ring_merge merge;
    struct buffer chunk;
    struct spe_reader reader;

    uint64_t clock_offset_ns;      /* ours minus that of the records */
    struct system_counter counter; /* as it stood at the next */
    uint64_t counter_clock_ns;

    bool enabled, was_stopped;
    uint64_t chunk_count, collided_count, gap_count;
};

/* `otherwise` is also the latest that it can be. */
static uint64_t clock_of(const struct spe_sampling *sampling, uint64_t ticks, uint64_t otherwise)
{
    const struct system_counter now = sampling->counter;
    if (!ticks || !now.frequency_hz || ticks > now.ticks)
        return otherwise;
    const __uint128_t age_ns = (__uint128_t)(now.ticks - ticks) * NS_PER_S / now.frequency_hz;
    return age_ns < sampling->counter_clock_ns
               ? MIN(sampling->counter_clock_ns - (uint64_t)age_ns, otherwise)
               : otherwise;
}

/* The last stint ends with the chunk. */
static void decode_chunk(struct spe_sampling *sampling, const stint_vector *stints, uint32_t cpu)
{
    const struct stint *stint = stints->items, *last = vector_last(stints);
    sampling->reader.cursor = cursor_over(buffer_bytes(&sampling->chunk));
    for (struct sampled_operation operation; spe_reader_next(&sampling->reader, &operation);) {
        const uint64_t clock_ns = clock_of(sampling, operation.ticks, last->until_clock_ns);
        while (stint < last && stint->until_clock_ns < clock_ns)
            stint++;
        const struct operation_origin origin = {stint->pid, stint->tid, cpu,
                                                session_time_ns(sampling->session, clock_ns),
                                                sampling->events.attr.sample_period};
        operation_sink_add(sampling->sink, &operation, &origin);
    }
}

static void on_record(void *context, struct ring *ring, struct bytes bytes)
{
    struct spe_sampling *sampling = context;
    const size_t index = (size_t)(ring - sampling->events.rings.items);
    stint_vector *stints = &sampling->stints[index];
    struct ring_record record;
    struct trace_chunk chunk = {0};
    if (!parse_record(bytes, &record))
        return;
    const bool is_chunk = record.type == PERF_RECORD_AUX && parse_trace_chunk(&record, &chunk);
    const bool is_switch =
        record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (chunk.was_cut || record.type == PERF_RECORD_LOST) {
        sampling->gap_count++;
        sampling->was_stopped = true;
    }
    if (is_chunk ||
        (is_switch && record.misc & PERF_RECORD_MISC_SWITCH_OUT && stints->count < STINT_LIMIT))
        vector_push(stints, (struct stint){record.clock_ns + sampling->clock_offset_ns, record.pid,
                                           record.tid});
    if (!is_chunk)
        return;
    sampling->chunk_count++;
    sampling->collided_count += chunk.collided;
    trace_ring_take(ring, &sampling->events.areas.items[index], chunk, &sampling->chunk);
    decode_chunk(sampling, stints, ring->cpu);
    stints->count = 0;
}

/* The tracker must know the mappings up to that time. */
static void take_until(struct spe_sampling *sampling, uint64_t clock_ns)
{
    struct spe_events *events = &sampling->events;
    sampling->counter = system_counter_read();
    sampling->counter_clock_ns = monotonic_ns();
    VECTOR_EACH (ring, &events->rings)
        ring_refresh(ring);
    ring_merge_run(&sampling->merge, events->rings.items, events->rings.count,
                   clock_ns - sampling->clock_offset_ns, on_record, sampling);
    if (sampling->was_stopped && sampling->enabled)
        spe_events_enable(events, true);
    sampling->was_stopped = false;
}

void spe_sampling_drain(struct spe_sampling *sampling)
{
    const uint64_t clock_ns = monotonic_ns();
    session_drain(sampling->session);
    take_until(sampling, clock_ns);
}

static void on_readable(void *context)
{
    spe_sampling_drain(context);
}

/* Afterwards the tracker no longer knows its code. */
static void on_task_end(void *context, UNUSED uint32_t pid, UNUSED uint32_t tid, uint64_t time_ns,
                        UNUSED bool exec)
{
    struct spe_sampling *sampling = context;
    const uint64_t now_ns = monotonic_ns();
    take_until(sampling, now_ns - session_time_ns(sampling->session, now_ns) + time_ns);
}

struct error *spe_sampling_start(struct session *session, const struct machine *machine,
                                 const struct pmu *pmu, uint64_t period,
                                 struct operation_sink *sink, struct spe_sampling **result)
{
    struct spe_sampling *sampling = *result = NEW(struct spe_sampling);
    *sampling = (struct spe_sampling){
        .session = session,
        .sink = sink,
        .reader.midr = machine->core_count == 1 ? machine->pmus.items->cpu.midr : 0,
        .clock_offset_ns = own_process_clock_offset_ns(),
        .enabled = !session_paused(session)};
    struct spe_events *events = &sampling->events;
    struct error *error = spe_encode(pmu, period, session_target(session)->scope, &events->attr)
                              ?: spe_events_open(events, session, pmu);
    sampling->stints = NEW_ARRAY(stint_vector, events->rings.count);
    if (error) {
        spe_sampling_destroy(TAKE(*result));
        return error;
    }
    VECTOR_EACH (ring, &events->rings)
        session_watch(session, ring->fd, on_readable, sampling);
    session_observe_task_ends(session, on_task_end, sampling);
    return NULL;
}

void spe_sampling_destroy(struct spe_sampling *sampling)
{
    if (!sampling)
        return;
    for (size_t i = 0; i < sampling->events.rings.count; i++)
        vector_deinit(&sampling->stints[i]);
    free(sampling->stints);
    spe_events_close(&sampling->events);
    ring_merge_deinit(&sampling->merge);
    buffer_deinit(&sampling->chunk);
    free(sampling);
}

void spe_sampling_enable(struct spe_sampling *sampling, bool enabled)
{
    sampling->enabled = enabled;
    spe_events_enable(&sampling->events, enabled);
}

void spe_sampling_note_gaps(struct spe_sampling *sampling)
{
    if (sampling->gap_count || sampling->reader.damaged_count)
        session_note(sampling->session, NOTE_BRANCHES_LOST,
                     "the SPE trace has %s and %s, so counts by function and by branch may be "
                     "low. Record with a lower -F",
                     format_counted(sampling->gap_count, "gaps").text,
                     format_counted(sampling->reader.damaged_count, "damaged records").text);
    if (100 * sampling->collided_count > NOTABLE_COLLISION_PCT * sampling->chunk_count)
        session_note(sampling->session, "branch-samples-collided",
                     "SPE passed over operations while it followed others, so what comes after a "
                     "slow one is undercounted. Record with a lower -F");
    sampling->gap_count = sampling->reader.damaged_count = 0;
    sampling->chunk_count = sampling->collided_count = 0;
}
