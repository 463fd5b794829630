/* Sleeps until a ring fills, a signal comes or something is due, and then does that. */
#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#define TICK_NS (100 * NS_PER_MS)
#define EARLY_TICKS \
    20 /* a process takes its accounts with it, so a young recording reads them often */
#define FLUSH_NS (500 * NS_PER_MS)
#define STATUS_NS NS_PER_S
#define STATUS_COST_RATIO 200 /* with very many descriptors, reading them all must be rarer */
/* After news of tasks, more of it wakes us no sooner than this, so a fork storm comes in batches.
 */
#define TASK_REST_NS (2 * NS_PER_MS)

#define LARGEST_RESERVE_BYTES (64 * MIB)
#define NEAR_LIMIT_BYTES (256 * KIB)

/* Deadlines are readings of the monotonic clock. */
struct session_loop {
    struct session *session;
    pollfd_vector fds;
    uint64_t tick_count;
    uint64_t next_tick_ns;
    uint64_t next_flush_ns;
    uint64_t next_status_ns;
    uint64_t task_rest_end_ns;
    uint64_t end_ns;
};

static void wait_for_work(struct session_loop *loop)
{
    struct session *session = loop->session;
    const uint64_t now_ns = monotonic_ns();
    const bool resting = now_ns < loop->task_rest_end_ns;
    uint64_t deadline_ns = MIN(loop->next_tick_ns, loop->end_ns);
    if (resting)
        deadline_ns = MIN(deadline_ns, loop->task_rest_end_ns);
    if (session->delayed)
        deadline_ns = MIN(deadline_ns, session->origin_clock_ns);

    loop->fds.count = 0;
    vector_push(&loop->fds, (struct pollfd){.fd = session->own.signal_fd, .events = POLLIN});
    const size_t watch_count = session->watches.count;
    VECTOR_EACH (watch, &session->watches)
        vector_push(&loop->fds, (struct pollfd){.fd = watch->fd, .events = POLLIN});
    hub_append_pollfds(session->hub, !resting, &loop->fds);
    const struct timespec timeout = {.tv_nsec = (long)(deadline_ns - MIN(deadline_ns, now_ns))};
    ppoll(loop->fds.items, loop->fds.count, &timeout, NULL);

    for (size_t i = 0; i < watch_count; i++)
        if (loop->fds.items[1 + i].revents)
            session->watches.items[i].readable(session->watches.items[i].context);
    if (loop->fds.items[0].revents)
        session_handle_signals(session);
}

static void check_targets(struct session_loop *loop)
{
    struct session *session = loop->session;
    if (session->target.kind != TARGET_ATTACHED)
        return;
    if (loop->tick_count < EARLY_TICKS)
        cpu_time_advance(&session->cpu_time, session->enabled);
    if (loop->tick_count == 1) {
        AUTO_ERROR struct error *error = attachment_catch_up(&session->attachment, session->hub);
        if (error)
            session_note(session, "threads-missed", "new threads may be missing: %s",
                         error->message);
    }
    if (!session_follows(session) && hub_targets_gone(session->hub))
        session_end(session, END_TARGET_EXITED);
}

static void write_status(struct session_loop *loop, uint64_t now_ns, uint64_t time_ns)
{
    const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    session_write_status(loop->session, time_ns);
    if (loop->session->segments.archive)
        watchers_observe_status(loop->session, &loop->session->status.record);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    loop->next_status_ns = now_ns + MAX(STATUS_NS, cost_ns * STATUS_COST_RATIO);
}

/*
 * The rest is kept for what is written at the end. A segment is cut before the limit, unless it is
 * for a stream whose reader has stalled, and would then fill the memory.
 */
static uint64_t sample_limit_bytes(const struct session *session)
{
    const uint64_t limit_bytes = session->options->naming.size_limit_bytes;
    if (session->segments.archive)
        return string_equal(session->options->output, "-") ? MAX(limit_bytes, LARGEST_RESERVE_BYTES)
                                                           : UINT64_MAX;
    return limit_bytes - MIN(limit_bytes / 8, LARGEST_RESERVE_BYTES);
}

static void tick(struct session_loop *loop, uint64_t now_ns)
{
    struct session *session = loop->session;
    const uint64_t time_ns = session_time_ns(session, now_ns - SETTLE_NS);
    loop->tick_count++;
    loop->next_tick_ns = now_ns + TICK_NS;
    check_targets(loop);
    collectors_tick(session->collectors, time_ns);
    if (now_ns >= loop->next_status_ns && !session->delayed)
        write_status(loop, now_ns, time_ns);
    if (now_ns >= loop->next_flush_ns) {
        loop->next_flush_ns = now_ns + FLUSH_NS;
        session_write(session);
        session_show_status(session, time_ns);
    } else if (writer_written_bytes(session->writer) + NEAR_LIMIT_BYTES >
               sample_limit_bytes(session)) {
        session_write(session); /* only what has been written has a known size */
    }
}

static void tick_continuous(struct session_loop *loop, uint64_t now_ns)
{
    struct session *session = loop->session;
    const uint64_t time_ns = session_time_ns(session, now_ns);
    if (session_follows(session))
        session_follow(session, now_ns);
    if (session->delayed || session->ending)
        return;
    watchers_tick(session, time_ns);
    segments_tick(session, session_time_ns(session, loop->end_ns));
}

static void run_once(struct session_loop *loop)
{
    struct session *session = loop->session;
    wait_for_work(loop);
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= loop->end_ns)
        session_end(session, END_DURATION);
    if (session->ending)
        return;
    if (session->delayed && now_ns >= session->origin_clock_ns) {
        session->delayed = false;
        session->paused_since_ns = session->paused ? 0 : session_time_ns(session, now_ns);
        session_switch_events(session);
    }
    if (hub_drain(session->hub, now_ns - SETTLE_NS))
        loop->task_rest_end_ns = now_ns + TASK_REST_NS;
    if (now_ns >= loop->next_tick_ns) {
        tick(loop, now_ns);
        if (session->segments.archive)
            tick_continuous(loop, now_ns);
    }
    if (writer_written_bytes(session->writer) >= sample_limit_bytes(session))
        session_end(session, END_SIZE_LIMIT);
}

void session_run_loop(struct session *session)
{
    const uint64_t now_ns = monotonic_ns();
    struct session_loop loop = {.session = session,
                                .next_tick_ns = now_ns + TICK_NS,
                                .next_flush_ns = now_ns + FLUSH_NS,
                                .next_status_ns = now_ns + FLUSH_NS};
    if (!session->options->duration_ns ||
        __builtin_add_overflow(MAX(session->origin_clock_ns, now_ns), session->options->duration_ns,
                               &loop.end_ns))
        loop.end_ns = UINT64_MAX;
    own_thread_set_urgent(true);
    while (!session->ending)
        run_once(&loop);
    own_thread_set_urgent(false);
    vector_deinit(&loop.fds);
}
