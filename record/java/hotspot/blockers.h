/*
 * What a JVM's threads are waiting for just now: a monitor, or a lock of java.util.concurrent. A
 * lock is known by its object's class. The JVM runs on meanwhile, so a look may miss a wait.
 */
#pragma once

#include "common/format/lock_records.h"
#include "record/java/hotspot/threads.h"

struct java_blocker {
    enum lock_kind kind;
    uint64_t class;
    const char *name;
    uint64_t object;
    uint64_t monitor;      /* or 0 */
    uint32_t owner_offset; /* of the field with the Thread that has it; or 0 */
};

/* Fill in the first two, and leave the rest zero. */
struct java_blockers {
    struct java_threads *threads;
    struct interner *names; /* which then holds those of the blockers */

    /* Private. */
    uint32_t blocker_offset;
    VECTOR(struct blocker_class) classes;
    struct id_map class_numbers;
};

void java_blockers_deinit(struct java_blockers *blockers);

/* False if the JavaThread waits for no lock, as one in an idle pool does not. */
bool java_blocker_of(struct java_blockers *blockers, uint64_t thread, struct java_blocker *blocker);
/* Whether the JavaThread holds it. */
bool java_blocker_is_held_by(struct java_blockers *blockers, const struct java_blocker *blocker,
                             uint64_t thread);
