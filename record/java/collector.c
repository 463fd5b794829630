/* Java: finds the JVMs among the targets, has their frames and threads named, and watches them. */
#include "record/java/collector.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/java/hotspot/counters.h"
#include "record/java/rewriter.h"
#include "record/session/collector.h"

#include <errno.h>
#include <sys/timerfd.h>

/* Looking takes at most one part in this many of a CPU. */
#define LOOK_PACE 20
#define LOCKS_INTERVAL_NS (2 * NS_PER_MS)

struct java_collection {
    struct session *session;
    struct jvms jvms;
    int timer_fd;
};

extern const struct collector java_collector;

struct jvms *session_jvms(struct session *session)
{
    struct java_collection *java = session_collector_state(session, &java_collector);
    return java ? &java->jvms : NULL;
}

static struct error *create(struct session *session, UNUSED const void *options, void **state)
{
    if (!session_target(session)->reads_runtimes)
        return NULL;
    struct java_collection *java = *state = NEW(struct java_collection);
    java->session = session;
    java->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return java->timer_fd < 0 ? error_system(errno, "cannot create a timer") : NULL;
}

/* Setting the timer also makes it unreadable again. */
static void look(void *state)
{
    struct java_collection *java = state;
    const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t wait_ns = UINT64_MAX;
    VECTOR_EACH (each, &java->jvms.list) {
        const uint64_t gc_ns = gc_watch_look(&(*each)->gc, java->session);
        wait_ns = MIN(wait_ns, gc_ns);
        if (java->jvms.watches_locks && (*each)->has_started && !(*each)->vm.memory->is_gone) {
            lock_watch_look(&(*each)->locks);
            wait_ns = MIN(wait_ns, LOCKS_INTERVAL_NS);
        }
    }
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    wait_ns = wait_ns == UINT64_MAX ? 0 : MAX(wait_ns, cost_ns * LOOK_PACE);
    const struct itimerspec timer = {
        .it_value = {(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)}};
    timerfd_settime(java->timer_fd, 0, &timer, NULL);
}

static void sweep(struct java_collection *java)
{
    jvms_sweep(&java->jvms);
    VECTOR_EACH (each, &java->jvms.list) {
        struct jvm *jvm = *each;
        if (jvm->state != JVM_READABLE || jvm->has_started || !vm_has_started(&jvm->vm))
            continue;
        jvm->has_started = true;
        gc_watch_begin(&jvm->gc, java->session, &jvm->vm, jvm->pid);
    }
    if (java->jvms.list.count)
        look(java);
}

static struct error *start(void *state)
{
    struct java_collection *java = state;
    java->jvms.tracker = session_tracker(java->session);
    tracker_add_rewriter(java->jvms.tracker, java_rewriter_create(java->session, &java->jvms));
    session_watch(java->session, java->timer_fd, look, java);
    sweep(java);
    return NULL;
}

static void tick(void *state, UNUSED uint64_t time_ns)
{
    struct java_collection *java = state;
    sweep(java);
    VECTOR_EACH (jvm, &java->jvms.list)
        gc_watch_write(&(*jvm)->gc, java->session, false);
}

static void flush(void *state, UNUSED uint64_t time_ns)
{
    struct java_collection *java = state;
    look(java);
    VECTOR_EACH (jvm, &java->jvms.list)
        gc_watch_write(&(*jvm)->gc, java->session, true);
}

static void switch_over(void *state, UNUSED bool paused, UNUSED uint64_t time_ns)
{
    struct java_collection *java = state;
    VECTOR_EACH (jvm, &java->jvms.list)
        gc_watch_write(&(*jvm)->gc, java->session, true);
}

static void begin_segment(void *state, UNUSED uint64_t time_ns)
{
    struct java_collection *java = state;
    VECTOR_EACH (jvm, &java->jvms.list)
        (*jvm)->gc.thread = session_carry_thread(java->session, (*jvm)->gc.thread);
}

static void destroy(void *state)
{
    AUTO_FREE struct java_collection *java = state;
    jvms_deinit(&java->jvms);
    close_variable(&java->timer_fd);
}

const struct collector java_collector = {
    .create = create,
    .start = start,
    .tick = tick,
    .pause = switch_over,
    .end_segment = flush,
    .begin_segment = begin_segment,
    .finish = flush,
    .destroy = destroy,
};
