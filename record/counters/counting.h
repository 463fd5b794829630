/*
 * Counts the planned groups on the session's targets, and writes what they counted in each
 * interval.
 *
 * The totals come from groups that every new thread inherits, and that the kernel adds up. Where it
 * can also sample them, each sample gives its thread and function the counts since the one before.
 * Elsewhere threads.h tells threads apart, and nothing tells functions apart.
 */
#pragma once

#include "record/counters/plan.h"
#include "record/session/session.h"

struct counting;

/* The plans must outlive it. After an error nothing is counted, and *counting is NULL. */
MUST_CHECK struct error *counting_start(struct session *session, const struct pmu_plan *plans,
                                        size_t plan_count, struct counting **counting);
void counting_destroy(struct counting *counting);

void counting_write_interval(struct counting *counting, uint64_t from_ns, uint64_t to_ns);
void counting_tick(struct counting *counting);
void counting_pause(struct counting *counting, bool paused);
/* Notes what the kernel dropped or throttled. */
/* Those since the last call. */
void counting_note_losses(struct counting *counting);
void counting_begin_segment(struct counting *counting);
