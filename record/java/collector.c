/* Java: finds the JVMs among the targets, and has their frames and threads named. */
#include "record/session/collector.h"
#include "record/java/rewriter.h"

struct java_collection {
    struct session *session;
    struct jvms jvms;
};

static struct error *create(struct session *session, UNUSED const void *options, void **state)
{
    if (!session_target(session)->reads_runtimes)
        return NULL;
    struct java_collection *java = *state = NEW(struct java_collection);
    java->session = session;
    return NULL;
}

static struct error *start(void *state)
{
    struct java_collection *java = state;
    java->jvms.tracker = session_tracker(java->session);
    tracker_add_rewriter(java->jvms.tracker, java_rewriter_create(java->session, &java->jvms));
    jvms_sweep(&java->jvms);
    return NULL;
}

static void tick(void *state, UNUSED uint64_t time_ns)
{
    struct java_collection *java = state;
    jvms_sweep(&java->jvms);
}

static void destroy(void *state)
{
    AUTO_FREE struct java_collection *java = state;
    jvms_deinit(&java->jvms);
}

const struct collector java_collector = {
    .create = create,
    .start = start,
    .tick = tick,
    .destroy = destroy,
};
