/* Carries what the state machine finds into the ledger. */
#pragma once

#include "record/locks/exact/exact.h"
#include "record/locks/trace/java_waits.h"

/* Fill in the first four, and zero the rest. */
struct booking {
    struct ledger *ledger;
    /* If not NULL, it books the waits in the standard functions, and only the rest is booked here.
     */
    const struct exact *exact;
    bool narrowed; /* by --lock-functions, so a lock counts only once its function is known */
    struct java_waits java;

    VECTOR(struct unexplained {
        uint32_t thread;
        uint64_t waited_ns;
    }) unexplained;
    struct id_map unexplained_by_thread;
};

void booking_deinit(struct booking *booking);
struct machine_sink booking_sink(struct booking *booking);
/*
 * Books the time off the CPU that exact mode did not explain. If it `goes_on`, its last pages are
 * still unread, so what they may explain is kept for the next segment.
 */
void booking_settle(struct booking *booking, bool goes_on);
void booking_begin_segment(struct booking *booking, struct tracker *tracker);
