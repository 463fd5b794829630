/* With --io: lost packets, as the kernel tells them, or else as the counters in /proc do. */
#include "record/io/collector.h"

#include "common/base/clock.h"
#include "record/drops/traced.h"

#define INTERVAL_NS (200 * NS_PER_MS)
/* With many processes or sockets, readings grow rarer, so that they take at most 0.5% of a CPU. */
#define TIME_PER_COST 200
#define LONGEST_INTERVAL_NS (5 * NS_PER_S)
/* Regions may start and stop thousands of times a second. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

struct drop_watch {
    struct session *session;
    struct traced_drops *traced; /* or NULL */
    char *why_untraced;
    struct net_namespaces namespaces;
    struct drop_batch batch;
    uint64_t from_ns, due_ns;
    bool needs_sockets; /* the targets may have some that no call has shown */
    bool paused;
    bool was_paused; /* at any time in this interval */
};

static struct error *create(struct session *session, UNUSED const void *options, void **state)
{
    if (!io_is_recorded(session))
        return NULL;
    struct drop_watch *watch = NEW(struct drop_watch);
    watch->session = session;
    AUTO_ERROR struct error *error = traced_drops_create(session, &watch->traced);
    watch->why_untraced = error ? string_copy(error->message) : NULL;
    watch->namespaces = (struct net_namespaces){session, watch->traced != NULL};
    *state = watch;
    return NULL;
}

static void destroy(void *state)
{
    struct drop_watch *watch = state;
    traced_drops_destroy(watch->traced);
    net_namespaces_deinit(&watch->namespaces);
    drop_batch_deinit(&watch->batch);
    free(watch->why_untraced);
    free(watch);
}

static uint64_t now_ns(const struct drop_watch *watch)
{
    return session_time_ns(watch->session, monotonic_ns());
}

/* A running target is on the roster only once every collector has started. */
static struct error *start(void *state)
{
    struct drop_watch *watch = state;
    if (watch->why_untraced)
        session_note(watch->session, "drops-counted",
                     "lost packets are known only from the counters in /proc, as %s",
                     watch->why_untraced);
    watch->paused = session_paused(watch->session);
    watch->needs_sockets = watch->traced;
    const bool is_launched = session_target(watch->session)->kind == TARGET_LAUNCHED;
    watch->was_paused = watch->paused || (watch->traced && !is_launched);
    if (watch->traced)
        traced_drops_enable(watch->traced, !watch->was_paused);
    net_namespaces_update(&watch->namespaces);
    return NULL;
}

static void write_batch(struct drop_watch *watch, uint64_t to_ns)
{
    const struct drop_batch *batch = &watch->batch;
    writer_add(session_writer(watch->session), &drops_schema,
               &(struct drops_record){
                   .from_ns = watch->from_ns,
                   .to_ns = to_ns,
                   .source = watch->traced ? DROPS_TRACED : DROPS_COUNTED,
                   .uncounted = batch->uncounted,
                   .sent_segments = batch->sent_segments,
                   .packets = batch->packets,
                   .drops = LIST_OF(batch->drops),
               });
}

/* Counters run on in a pause, so an interval with one has only what the kernel told. */
static void end_interval(struct drop_watch *watch)
{
    const uint64_t to_ns = now_ns(watch);
    drop_batch_reset(&watch->batch);
    if (watch->traced)
        traced_drops_cut(watch->traced);
    net_namespaces_read(&watch->namespaces, &watch->batch);
    if (watch->was_paused)
        drop_batch_reset(&watch->batch);
    if (watch->traced)
        traced_drops_take(watch->traced, &watch->namespaces, &watch->batch);
    if (!watch->was_paused || watch->batch.drops.count)
        write_batch(watch, to_ns);
    watch->from_ns = to_ns;
    watch->was_paused = watch->paused;
}

static void find_sockets(struct drop_watch *watch)
{
    AUTO_ERROR struct error *error = traced_drops_find_sockets(watch->traced);
    if (error)
        session_note(watch->session, "sockets-unlisted",
                     "lost packets are not tied to the sockets that were open already: %s",
                     error->message);
    watch->needs_sockets = false;
    traced_drops_enable(watch->traced, !watch->paused);
}

static void tick(void *state, UNUSED uint64_t time_ns)
{
    struct drop_watch *watch = state;
    if (watch->needs_sockets)
        find_sockets(watch);
    if (now_ns(watch) < watch->due_ns)
        return;
    const uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    net_namespaces_update(&watch->namespaces);
    end_interval(watch);
    const uint64_t rest_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * TIME_PER_COST;
    watch->due_ns = watch->from_ns + MIN(MAX(rest_ns, INTERVAL_NS), LONGEST_INTERVAL_NS);
}

static void pause_watch(void *state, bool paused, UNUSED uint64_t time_ns)
{
    struct drop_watch *watch = state;
    watch->paused = paused;
    if (now_ns(watch) >= watch->from_ns + SHORTEST_INTERVAL_NS || !watch->from_ns)
        end_interval(watch);
    watch->was_paused |= paused;
    if (watch->traced)
        traced_drops_enable(watch->traced, !paused);
}

static void end_segment(void *state, UNUSED uint64_t time_ns)
{
    end_interval(state);
}

static void retarget(void *state)
{
    struct drop_watch *watch = state;
    watch->needs_sockets = watch->traced;
}

const struct collector drops_collector = {
    .create = create,
    .start = start,
    .tick = tick,
    .pause = pause_watch,
    .end_segment = end_segment,
    .retarget = retarget,
    .finish = end_segment,
    .destroy = destroy,
};
