#include "record/io/collector.h"

#include "common/base/clock.h"
#include "record/io/calls.h"
#include "record/io/disks.h"

#define DISK_INTERVAL_NS (500 * NS_PER_MS)

struct io_options {
    bool enabled;
};

static const struct option_spec options[] = {
    {"io", 0, OPTION_FLAG, offsetof(struct io_options, enabled), NULL,
     "record reads, writes and syncs, the disks' latency, and dropped packets"},
    {0},
};

struct io {
    struct session *session;
    struct io_calls *calls; /* NULL without BPF, and `refusal` then says why */
    struct error *refusal;
    struct disk_watch disks;
};

static struct error *create(struct session *session, const void *chosen, void **state)
{
    if (!((const struct io_options *)chosen)->enabled)
        return NULL;
    struct io *io = *state = NEW(struct io);
    io->session = session;
    struct roster *roster;
    io->refusal = session_roster(session, &roster) ?: io_calls_create(roster, &io->calls);
    return NULL;
}

struct error *io_programs(struct session *session, const struct loaded **programs)
{
    const struct io *io = session_collector_state(session, &io_collector);
    if (!io->calls)
        return error_failed("%s", io->refusal->message);
    *programs = io_calls_object(io->calls);
    return NULL;
}

static void destroy(void *state)
{
    struct io *io = state;
    io_calls_destroy(io->calls);
    error_destroy(io->refusal);
    disk_watch_deinit(&io->disks);
    free(io);
}

static void read_disks(struct io *io)
{
    disk_watch_read(&io->disks, session_writer(io->session),
                    session_time_ns(io->session, monotonic_ns()));
}

static struct error *start(void *state)
{
    struct io *io = state;
    if (io->calls)
        TRY(io_calls_start(io->calls, io->session));
    else
        session_note(io->session, "io-calls-missing",
                     "--io records the disks, but not the reads and writes of each file and "
                     "socket, as that needs BPF: %s",
                     io->refusal->message);
    /* The recording's time has yet to begin. */
    if (!session_paused(io->session))
        disk_watch_read(&io->disks, session_writer(io->session), 0);
    return NULL;
}

static void tick(void *state, uint64_t time_ns)
{
    struct io *io = state;
    if (io->calls)
        io_calls_tick(io->calls, time_ns);
    if (!session_paused(io->session) &&
        (!io->disks.has_last || time_ns >= io->disks.last_ns + DISK_INTERVAL_NS))
        read_disks(io);
}

static void pause_io(void *state, bool paused, UNUSED uint64_t time_ns)
{
    struct io *io = state;
    if (io->calls)
        io_calls_pause(io->calls, paused);
    /* Regions may start and stop thousands of times a second, so the next tick takes up again. */
    if (paused && io->disks.has_last) {
        read_disks(io);
        io->disks.has_last = false;
    }
}

static void end_segment(void *state, uint64_t time_ns)
{
    struct io *io = state;
    if (io->calls)
        io_calls_end_segment(io->calls);
    if (io->disks.has_last && time_ns > io->disks.last_ns)
        disk_watch_read(&io->disks, session_writer(io->session), time_ns);
}

static void begin_segment(void *state, UNUSED uint64_t time_ns)
{
    struct io *io = state;
    if (io->calls)
        io_calls_begin_segment(io->calls);
}

static void retarget(void *state)
{
    struct io *io = state;
    if (io->calls)
        io_calls_retarget(io->calls);
}

static void finish(void *state, UNUSED uint64_t time_ns)
{
    struct io *io = state;
    if (io->disks.has_last)
        read_disks(io);
    if (io->calls)
        io_calls_finish(io->calls);
}

static void check(capability_visitor *visit, void *context)
{
    struct roster *roster;
    struct io_calls *calls = NULL;
    AUTO_ERROR struct error *error = roster_create(&roster) ?: io_calls_create(roster, &calls);
    visit(context, &(struct capability){"I/O by BPF", !error,
                                        error ? error->message
                                              : "--io counts the calls on each file and socket"});
    io_calls_destroy(calls);
    roster_destroy(roster);
}

const struct collector io_collector = {
    .title = "Disks and network",
    .options = options,
    .options_size = sizeof(struct io_options),
    .create = create,
    .start = start,
    .tick = tick,
    .pause = pause_io,
    .end_segment = end_segment,
    .begin_segment = begin_segment,
    .retarget = retarget,
    .finish = finish,
    .destroy = destroy,
    .check = check,
};
