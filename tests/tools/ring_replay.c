/*
 * ring_replay PID [ROUNDS [overloaded]]: how many samples a second one recorder thread sustains. It
 * captures real samples of a busy process into the rings of 128 simulated CPUs, and then sends them
 * through the merge, the unwinder and the writer again and again. The rings are too large for the
 * caches, as real ones are; but from the second round on, every stack is a known one. When
 * overloaded, the rings are nearly full, and no time passes between rounds.
 */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cli/message.h"
#include "record/live/process.h"
#include "record/perf/hub_private.h"
#include "record/session/options.h"
#include "record/session/sampling.h"
#include "record/target/attach.h"
#include "record/target/target.h"
#include "tests/unit/support/tracking.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define CPU_COUNT 128
#define SAMPLES_PER_RING 15 /* what one wake-up finds at the default rate */
#define RING_BYTES (4 * MIB)

struct replay {
    u32_vector cpus;
    struct attachment attachment;
    struct hub *hub;
    struct writer *writer;
    struct tracker *tracker;
    struct perf_event_mmap_page controls[CPU_COUNT];
    struct ring rings[CPU_COUNT];
    size_t captured_count;
    uint64_t stored_count;
    uint64_t whole_count;
    uint64_t shed_count;
    bool overloaded;
};

static void store(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct replay *replay = context;
    const struct raw_stack *raw = &sample->stack;
    const uint32_t thread = tracker_thread(replay->tracker, raw->pid, raw->tid);
    const struct stack_result result = tracker_stack(replay->tracker, raw);
    replay->stored_count++;
    replay->shed_count += sample->shed;
    replay->whole_count += !result.truncated && !result.stitched;
    writer_add_sample(replay->writer,
                      &(struct sample){.time_ns = replay->stored_count * 8 * NS_PER_US,
                                       .period = sample->period,
                                       .event = 1,
                                       .thread = thread,
                                       .cpu = (uint32_t)(replay->stored_count % CPU_COUNT),
                                       .stack = result.stack});
}

static void capture(void *context, UNUSED struct ring *source, struct bytes bytes)
{
    struct replay *replay = context;
    struct ring_record record;
    if (!parse_record(bytes, &record) || record.type != PERF_RECORD_SAMPLE ||
        replay->captured_count == (size_t)CPU_COUNT * SAMPLES_PER_RING)
        return;
    struct ring *ring = &replay->rings[replay->captured_count++ % CPU_COUNT];
    memcpy((uint8_t *)ring->data + ring->control->data_head, bytes.data, bytes.size);
    ring->control->data_head += bytes.size;
}

static struct error *attach(struct replay *replay, uint32_t pid)
{
    TRY(read_online_cpus(&replay->cpus));
    TRY(hub_create((struct hub_settings){.cpus = &replay->cpus}, &replay->hub));
    struct perf_event_attr attr = attr_of_idle_event();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = NS_PER_S / DEFAULT_FREQUENCY_HZ;
    const struct event_request request = {.name = "cpu-clock",
                                          .attrs = &attr,
                                          .attr_count = 1,
                                          .ring = RING_SAMPLES,
                                          .stack_bytes =
                                              stack_copy_bytes(RING_BYTES, DEFAULT_FREQUENCY_HZ),
                                          .context = replay,
                                          .on_sample = store};
    struct event_set *set = NULL;
    TRY(hub_follow_tasks(replay->hub, replay->tracker, &set));
    TRY(hub_add_set(replay->hub, &request, &set));
    AUTO_VECTOR u32_vector everyone = {0};
    list_processes(&everyone);
    attachment_init(&replay->attachment, &(u32_vector){&pid, 1, 1}, &everyone);
    TRY(attachment_open(&replay->attachment, replay->hub));
    tracker_scan_process(replay->tracker, pid);
    return NULL;
}

static struct error *fill_rings(struct replay *replay)
{
    struct hub *hub = replay->hub;
    hub_set_enabled(hub, true);
    while (replay->captured_count < (size_t)CPU_COUNT * SAMPLES_PER_RING) {
        if (hub_targets_gone(hub))
            return error_failed("the process ended too soon. It must be busy for two seconds");
        poll(NULL, 0, 5);
        VECTOR_EACH (ring, &hub->pool.rings)
            ring_refresh(ring);
        ring_merge_run(&hub->merge, hub->pool.rings.items, hub->pool.rings.count, UINT64_MAX,
                       capture, replay);
    }
    hub_close_events(hub);
    return NULL;
}

static void run_rounds(struct replay *replay, uint64_t round_count)
{
    struct hub *hub = replay->hub;
    const struct ring_pool real = hub->pool;
    hub->pool.rings.items = replay->rings;
    hub->pool.rings.count = CPU_COUNT;
    const uint64_t frozen_ns = monotonic_ns();
    uint64_t start_ns = 0;
    for (uint64_t round = 0; round <= round_count; round++) {
        if (round == 1) { /* the first has loaded the unwind tables */
            start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            replay->stored_count = replay->whole_count = 0;
        }
        for (size_t i = 0; i < CPU_COUNT; i++)
            replay->rings[i].tail = 0;
        hub_drain(hub, replay->overloaded ? frozen_ns : monotonic_ns());
    }
    const double seconds = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / NS_PER_S;
    printf("{\"samples\": %" PRIu64 ", \"whole\": %" PRIu64 ", \"shed\": %" PRIu64
           ", \"samples_per_cpu_second\": %.0f}\n",
           replay->stored_count, replay->whole_count, replay->shed_count,
           (double)replay->stored_count / seconds);
    hub->pool = real;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    AUTO_FREE struct replay *replay = NEW(struct replay);
    replay->overloaded = argc > 3;
    AUTO_FREE uint8_t *memory = allocate(CPU_COUNT, RING_BYTES);
    for (size_t i = 0; i < CPU_COUNT; i++)
        replay->rings[i] = (struct ring){.control = &replay->controls[i],
                                         .data = memory + i * RING_BYTES,
                                         .size = replay->overloaded ? RING_BYTES / 4 : RING_BYTES};
    AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    CLEANUP(tracking_deinit) struct tracking tracking;
    tracking_init(&tracking, fd, EMBED_NAMES, CALL_GRAPH_DWARF);
    replay->writer = tracking.writer;
    replay->tracker = tracking.tracker;

    AUTO_ERROR struct error *error = attach(replay, (uint32_t)strtoul(argv[1], NULL, 10));
    if (!error)
        error = fill_rings(replay);
    if (error)
        message("%s", error->message);
    else
        run_rounds(replay, argc > 2 ? MAX(strtoull(argv[2], NULL, 10), 1) : 200);

    hub_destroy(replay->hub);
    builder_finish_names(tracking.builder);
    attachment_deinit(&replay->attachment);
    vector_deinit(&replay->cpus);
    return error != NULL;
}
