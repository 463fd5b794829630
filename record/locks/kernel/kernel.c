#include "record/locks/kernel/kernel.h"

#include "common/base/clock.h"
#include "record/locks/kernel/feed.h"
#include "record/target/own_process.h"

/* Stacks are rationed here, so each may be long. A row lock of MariaDB lies over 8 KiB deep. */
#define RATIONED_COPY_BYTES (24 * 1024)
#define LISTING_COST_RATIO 200 /* a census visits every task of the machine */
/* An event may bear a time this much later than the start of the stay that it tells. */
#define TELLING_NS (100 * NS_PER_US)

struct kernel_capture {
    struct loaded *programs;
    struct kernel_control *control; /* shared with the kernel */
    struct feed feed;
    uint64_t next_listing_ns; /* of overdue sums */
    bool stacks_lost;         /* after the kernel had told them */
};

static struct error *load(struct kernel_capture *kernel, const struct roster *roster)
{
    TRY(loaded_create(OBJECT_WAITS, roster_object(roster), &kernel->programs));
    return loaded_share(kernel->programs, ".bss", (void **)&kernel->control);
}

struct error *kernel_capture_create(const struct roster *roster, struct kernel_capture **kernel)
{
    *kernel = NEW(struct kernel_capture);
    struct error *error = load(*kernel, roster);
    if (error)
        kernel_capture_destroy(TAKE(*kernel));
    return error;
}

void kernel_capture_destroy(struct kernel_capture *kernel)
{
    if (!kernel)
        return;
    loaded_destroy(kernel->programs);
    feed_deinit(&kernel->feed);
    free(kernel);
}

static void on_event(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct kernel_capture *kernel = context;
    struct kernel_event event;
    memcpy(&event, sample->raw.data, MIN(sample->raw.size, sizeof(event)));
    if (sample->raw.size < offsetof(struct kernel_event, races))
        event.returned = (struct kernel_return){0};
    if (sample->raw.size < offsetof(struct kernel_event, frames))
        event.races.count = event.races.open_end_ns = 0;
    if (sample->raw.size < offsetof(struct kernel_event, sums.lengths))
        memset(&event.sums, 0, offsetof(struct kernel_sums, stay));
    kernel->stacks_lost |= sample->shed;
    const bool has_stack = sample->stack.registers.size && !sample->shed;
    feed_event(&kernel->feed, &event, sample->time_ns, has_stack ? &sample->stack : NULL);
}

static void on_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    capture_on_lost(((struct kernel_capture *)context)->feed.capture, count);
}

/* An event that does not fit with its stack is told without, so only the plain ones can be lost. */
static struct error *open_output(struct kernel_capture *kernel, bool stacks)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_BPF_OUTPUT,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_RAW,
                                         .exclude_callchain_kernel = true};
    const struct event_request request = {.name = stacks ? "the stacks of waits" : "waits",
                                          .attrs = &attr,
                                          .attr_count = 1,
                                          .ring = stacks ? RING_STACKS : RING_TRACE,
                                          .stack_bytes = stacks ? RATIONED_COPY_BYTES : 0,
                                          .filtered_in_kernel = true,
                                          .context = kernel,
                                          .on_sample = on_event,
                                          .on_lost = stacks ? NULL : on_lost};
    struct event_set *set;
    TRY(session_open_events(kernel->feed.session, &request, &set));
    uint32_t cpu;
    int fd;
    for (size_t index = 0; (fd = event_set_descriptor(set, index, &cpu)) >= 0; index++)
        TRY(loaded_put(kernel->programs, stacks ? "stack_output" : "plain_output", cpu,
                       (uint32_t)fd));
    return NULL;
}

/*
 * While the outputs are off: shows what each thread has not yet told, and makes it start afresh.
 * A stay that goes on has a `returned` without a time. The visitor may be NULL.
 */
static struct error *visit_threads(struct kernel_capture *kernel, item_visitor *visit)
{
    return loaded_iterate(kernel->programs, sizeof(struct kernel_event), visit, &kernel->feed);
}

struct error *kernel_capture_start(struct kernel_capture *kernel, struct session *session,
                                   struct capture *capture)
{
    feed_init(&kernel->feed, session, capture, own_process_clock_offset_ns());
    TRY(open_output(kernel, true));
    TRY(open_output(kernel, false));
    return visit_threads(kernel, NULL);
}

static void on_untold(void *context, const void *event)
{
    feed_untold(context, event);
}

static void take_census(struct kernel_capture *kernel, item_visitor *visit)
{
    AUTO_ERROR struct error *error = visit_threads(kernel, visit);
    if (error)
        session_note(kernel->feed.session, "lock-ends-unknown",
                     "some waits that had ended may be counted as open: %s", error->message);
}

static void on_sums(void *context, const void *event)
{
    feed_untold_sums(context, event);
}

static void on_sums_and_return(void *context, const void *event)
{
    feed_untold_sums(context, event);
    feed_untold_return(context, event);
}

static void list_threads(struct kernel_capture *kernel, uint32_t least_age_ns, item_visitor *visit)
{
    kernel->control->listed_age_ns = least_age_ns;
    take_census(kernel, visit);
    kernel->control->listed_age_ns = 0;
}

/* Such a thread has fallen into a long sleep, or has kept its CPU. */
static void fetch_overdue_sums(struct kernel_capture *kernel, uint64_t time_ns)
{
    if (time_ns < kernel->next_listing_ns ||
        !machine_awaits_sums_from_before(kernel->feed.machine,
                                         elapsed_ns(KERNEL_OVERDUE_BATCH_NS, time_ns)))
        return;
    const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    list_threads(kernel, KERNEL_OVERDUE_BATCH_NS, on_sums);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    kernel->next_listing_ns = time_ns + MIN(cost_ns * LISTING_COST_RATIO, NS_PER_S / 2);
}

void kernel_capture_tick(struct kernel_capture *kernel, uint64_t time_ns)
{
    fetch_overdue_sums(kernel, time_ns);
    if (feed_forget_if_full(&kernel->feed) || kernel->stacks_lost)
        kernel->control->epoch++;
    kernel->stacks_lost = false;
}

/*
 * Where events stop, what a thread fails to tell waits for the census. Where they go on, its sums,
 * or a return of long ago, could come after the cut, so all are fetched before. Those that it tells
 * meanwhile must be old enough for the cut to take them.
 */
void kernel_capture_wind_down(struct kernel_capture *kernel, bool events_go_on)
{
    kernel->control->stops_summing = true;
    if (!events_go_on)
        return;
    kernel->feed.drained_ns = session_time_ns(kernel->feed.session, monotonic_ns());
    session_drain(kernel->feed.session);
    list_threads(kernel, 1, on_sums_and_return);
    nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

void kernel_capture_finish(struct kernel_capture *kernel, uint64_t time_ns)
{
    kernel->feed.until_ns = time_ns;
    take_census(kernel, on_untold);
}

void kernel_capture_pause(struct kernel_capture *kernel, bool paused, uint64_t time_ns)
{
    if (paused) {
        kernel_capture_finish(kernel, time_ns);
        return;
    }
    take_census(kernel, NULL);
    kernel->feed.from_ns = time_ns;
    kernel->feed.until_ns = UINT64_MAX;
    kernel->control->stops_summing = false;
}

static uint64_t kernel_clock_at(const struct feed *feed, uint64_t time_ns)
{
    const uint64_t now_ns = monotonic_ns();
    const uint64_t age_ns = elapsed_ns(time_ns, session_time_ns(feed->session, now_ns));
    return now_ns - age_ns - feed->clock_offset_ns;
}

/*
 * The threads have run on since the cut. What one has to tell of a later stay would be taken for
 * that of the stay which the cut splits, so it is left to come through the rings.
 */
void kernel_capture_end_segment(struct kernel_capture *kernel, uint64_t time_ns)
{
    kernel->control->epoch++; /* at once, as the next segment's events are already coming */
    if (session_paused(kernel->feed.session))
        return;
    kernel->control->cut_ns = kernel_clock_at(&kernel->feed, time_ns) - TELLING_NS;
    take_census(kernel, on_untold);
    kernel->control->cut_ns = 0;
}

void kernel_capture_begin_segment(struct kernel_capture *kernel, uint64_t time_ns)
{
    paths_deinit(&kernel->feed.paths);
    id_map_clear(&kernel->feed.waker_by_tid);
    kernel->control->stops_summing = false;
    kernel->feed.from_ns = time_ns;
}
