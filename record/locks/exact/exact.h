/*
 * Exact mode: a client of the injected runtime, which carries what libkrecord-locks.so counts
 * into the ledger. The functions follow those of a collector.
 */
#pragma once

#include "common/ledger/ledger.h"
#include "common/locks/functions.h"
#include "record/session/collector.h"

struct exact;

struct exact_options {
    uint64_t functions; /* to count: a bit for each enum standard_function_id */
    bool time_every_hold;
};

/* Whether the library is there. An error says where it was looked for. */
MUST_CHECK struct error *exact_check(void);

MUST_CHECK struct error *exact_create(struct session *session, const struct exact_options *options,
                                      struct exact **exact);
/* NULL is allowed. */
void exact_destroy(struct exact *exact);

void exact_prepare_launch(struct exact *exact, struct launch_plan *plan);
/*
 * Describes the capture to the ledger, with `more_measures` for what the caller adds, such as
 * MEASURES_DEADLOCKS. The ledger stays the caller's, to tick and flush after these functions.
 */
void exact_start(struct exact *exact, struct ledger *ledger, uint32_t more_measures);
void exact_tick(struct exact *exact, uint64_t time_ns);
void exact_pause(struct exact *exact, bool paused, uint64_t time_ns);
void exact_end_segment(struct exact *exact, uint64_t time_ns);
void exact_begin_segment(struct exact *exact);
/* Also books the waits that are still open. */
void exact_finish(struct exact *exact, uint64_t time_ns);

/*
 * Whether the library counts this moment as part of one of the thread's waits. It can tell only of
 * long ones, and only between the ticks around that moment. Spinning is no such wait.
 */
bool exact_was_blocked(const struct exact *exact, uint32_t tid, uint64_t time_ns);
/* How long the waits booked so far kept a thread, by the tracker's id, from running. */
uint64_t exact_waited_ns(const struct exact *exact, uint32_t thread);
