/*
 * Counts by thread where groups cannot be sampled. The kernel only gives the sum of a group and its
 * inherited copies, so each thread that the CPU samples show to be busy gets groups of its own,
 * from then on. They take turns with the inherited ones, so none is opened while only one thread
 * has run.
 */
#pragma once

#include "common/tallies/count_table.h"
#include "record/counters/plan.h"
#include "record/session/session.h"

struct thread_counters;

struct thread_counters *thread_counters_create(struct session *session);
void thread_counters_destroy(struct thread_counters *counters);
/* Before any sample. The group's readings will be added to `shares`, by thread and stack 0. */
void thread_counters_add_group(struct thread_counters *counters, const struct planned_group *group,
                               struct count_table *shares);

/* Opens the groups of threads that have become busy, and closes those of threads that are gone. */
void thread_counters_follow(struct thread_counters *counters);
void thread_counters_enable(struct thread_counters *counters, bool enabled);
/* While only one thread has run, returns its id instead: the totals are then all its own. */
uint32_t thread_counters_read(struct thread_counters *counters);
void thread_counters_carry_ids(struct thread_counters *counters);
