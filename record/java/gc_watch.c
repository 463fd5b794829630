#include "record/java/gc_watch.h"

#include "common/base/clock.h"

#define BUSY_INTERVAL_NS (4 * NS_PER_MS)
#define IDLE_INTERVAL_NS (20 * NS_PER_MS)
/* A JVM whose heap has not changed for this long is idle. */
#define IDLE_AFTER_NS (500 * NS_PER_MS)
#define WRITE_INTERVAL_NS NS_PER_S

void gc_watch_deinit(struct gc_watch *watch)
{
    pause_finder_deinit(&watch->finder);
}

void gc_watch_begin(struct gc_watch *watch, struct session *session, const struct hotspot *vm,
                    uint32_t pid)
{
    struct gc_look look;
    AUTO_ERROR struct error *error = gc_counters_init(&watch->counters, vm);
    watch->state = !error && gc_counters_look(&watch->counters, &look) ? GC_WATCHING : GC_OVER;
    if (error && !vm->memory->is_gone)
        session_note(session, "java-gc-unseen", "the GC pauses of pid %u are not recorded: %s", pid,
                     error->message);
    if (watch->state == GC_OVER)
        return;
    if (watch->counters.misses_cycles)
        session_note(session, "java-gc-partial",
                     "this JDK does not count G1's remark and cleanup pauses, so they are missing");
    watch->finder.kinds = watch->counters.kinds;
    watch->thread = tracker_thread(session_tracker(session), pid, pid);
    const uint64_t now_ns = monotonic_ns();
    const uint64_t born_ns = session_time_ns(session, elapsed_ns(look.latest_ns, now_ns));
    const bool is_newborn =
        session_target(session)->kind == TARGET_LAUNCHED && !session_target(session)->starts_paused;
    watch->from_ns = is_newborn ? born_ns : session_time_ns(session, now_ns);
    if (!is_newborn)
        pause_finder_skip(&watch->finder, &look);
    gc_watch_look(watch, session);
}

uint64_t gc_watch_look(struct gc_watch *watch, struct session *session)
{
    struct gc_look look;
    if (watch->state != GC_WATCHING)
        return UINT64_MAX;
    if (!gc_counters_look(&watch->counters, &look)) {
        gc_watch_write(watch, session, true);
        watch->state = GC_OVER;
        return UINT64_MAX;
    }
    const uint64_t now_ns = monotonic_ns();
    if (session_paused(session)) {
        pause_finder_skip(&watch->finder, &look);
        watch->from_ns = session_time_ns(session, now_ns);
    }
    pause_finder_add(&watch->finder, &look, now_ns);
    return now_ns - watch->finder.changed_ns < IDLE_AFTER_NS ? BUSY_INTERVAL_NS : IDLE_INTERVAL_NS;
}

void gc_watch_write(struct gc_watch *watch, struct session *session, bool now)
{
    const uint64_t to_ns = session_time_ns(session, watch->finder.looked_ns);
    if (watch->state != GC_WATCHING || to_ns <= watch->from_ns ||
        (!now && to_ns - watch->from_ns < WRITE_INTERVAL_NS))
        return;
    VECTOR_EACH (pause, &watch->finder.pauses)
        pause->time_ns = session_time_ns(session, pause->time_ns);
    writer_add(session_writer(session), &gc_pauses_schema,
               &(struct gc_pauses_record){watch->thread, watch->from_ns, to_ns,
                                          LIST_OF(watch->finder.pauses)});
    watch->finder.pauses.count = 0;
    watch->from_ns = to_ns;
}
