/*
 * Gives the waits of Java threads their Java locks, on the way to the ledger. Each wait is still
 * timed by the kernel, and booked once.
 */
#pragma once

#include "record/java/jvms.h"
#include "record/locks/trace/inspector.h"

/* Fill in the first three, and zero the rest. */
struct java_waits {
    struct session *session;
    struct ledger *ledger;
    struct jvms *jvms; /* or NULL, and it then changes nothing */

    /* Private. */
    VECTOR(struct lock_ref) precedents; /* the lock that a stack was seen to wait for */
    struct id_map precedent_numbers;
    VECTOR(struct ledger_wait) unfinished;
    struct id_map unfinished_numbers; /* by thread */
    uint64_t searched_ns;
    struct id_map last_cycles; /* their first tids */
};

void java_waits_deinit(struct java_waits *java);

/* False if it is not of a JVM. Otherwise it is booked, now or when it has ended. */
bool java_waits_book(struct java_waits *java, const struct ledger_wait *wait);
/* Whether java_waits_book() assigns this blame by itself. */
bool java_waits_cover(struct java_waits *java, const struct ledger_blame *blame);
/* Books the waits that were kept in case they went on, if they ended before this time. */
void java_waits_settle(struct java_waits *java, uint64_t until_ns);
void java_waits_begin_segment(struct java_waits *java);
/* For each tick. */
void java_waits_find_deadlocks(struct java_waits *java, struct inspector *inspector);
