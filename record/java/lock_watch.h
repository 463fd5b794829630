/*
 * The kernel tells when a Java thread waits, but each sleeps on a word of its own. So this looks at
 * a JVM's threads every few milliseconds, and remembers for a while which lock each was seen at.
 * Times are those of monotonic_ns().
 */
#pragma once

#include "record/java/hotspot/blockers.h"
#include "record/java/tids.h"

struct java_lock {
    enum lock_kind kind;
    uint64_t class;
    const char *name;
};

/* Fill in what the blockers need and the second, and leave the rest zero. */
struct lock_watch {
    struct java_blockers blockers;
    struct outer_tids *tids;

    /* Private. */
    VECTOR(struct watched_thread) threads;
    struct id_map numbers; /* by tid */
    u64_vector all;        /* the JavaThreads of the last look */
    uint64_t looked_ns, previous_ns;
};

void lock_watch_deinit(struct lock_watch *watch);
void lock_watch_look(struct lock_watch *watch);
/* False unless the thread was seen at a lock between the two times. */
bool lock_watch_find(const struct lock_watch *watch, uint32_t tid, uint64_t from_ns, uint64_t to_ns,
                     struct java_lock *lock);

struct java_link {
    uint32_t tid;
    struct java_lock waits_for; /* which the next in the cycle holds */
};
typedef void java_cycle_visitor(void *context, const struct java_link *links, size_t count);
/* The cycles among the threads that have long been at one lock, each from its lowest tid. */
void lock_watch_each_cycle(struct lock_watch *watch, java_cycle_visitor *visit, void *context);
