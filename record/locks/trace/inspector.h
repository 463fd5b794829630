/*
 * Supplies from /proc what events cannot: where threads were already waiting when the recording
 * began, where long sleeps without a stack are, and which threads are deadlocked.
 */
#pragma once

#include "record/locks/trace/deadlock.h"
#include "record/locks/trace/sites.h"
#include "record/session/session.h"

/* Fill in the first five, which it borrows, and zero the rest. */
struct inspector {
    struct session *session;
    struct ledger *ledger;
    struct wait_machine *machine;
    struct sites *sites;
    bool sees_every_waking; /* so the events tell all queuing */

    bool events_stopped;         /* so a sleep may have ended unseen */
    uint64_t inspected_until_ns; /* sleeps that began before this were looked at */
    struct id_map deadlocked;    /* the ids of the threads that were reported */
};

void inspector_deinit(struct inspector *inspector);

/* Tells the machine of the threads that are blocked now, just before events begin or resume. */
void inspector_begin(struct inspector *inspector, uint64_t time_ns);
/* Tells the machine how long a thread has waited for a CPU; or each that has run since. */
void inspector_read_queuing(struct inspector *inspector, struct task task);
void inspector_read_all_queuing(struct inspector *inspector);
/* Records it with its stacks, once in a segment. */
void inspector_report_deadlock(struct inspector *inspector, const deadlock_cycle *cycle);
/* Looks once at each sleep that began before until_ns and still lasts. */
void inspector_inspect(struct inspector *inspector, uint64_t until_ns);
