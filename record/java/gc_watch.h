/* Records the pauses of one JVM, by looking at its counters every few milliseconds. */
#pragma once

#include "record/java/pauses.h"
#include "record/session/session.h"

/* A zeroed one waits for its JVM to start. */
struct gc_watch {
    enum {
        GC_WAITING,
        GC_WATCHING,
        GC_OVER
    } state;
    struct gc_counters counters;
    struct pause_finder finder;
    uint32_t thread;  /* the process's first */
    uint64_t from_ns; /* of what is not written yet, in the recording's time */
};

void gc_watch_deinit(struct gc_watch *watch);
/* The JVM must have started. Leaves a note if it cannot be watched. */
void gc_watch_begin(struct gc_watch *watch, struct session *session, const struct hotspot *vm,
                    uint32_t pid);
/* Returns how soon it would like to look again. */
uint64_t gc_watch_look(struct gc_watch *watch, struct session *session);
/* Writes what it has found, if that is due or `now`. */
void gc_watch_write(struct gc_watch *watch, struct session *session, bool now);
