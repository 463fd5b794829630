/* Finds where branches are mispredicted, from the best kind of sample that the CPU gives. */
#pragma once

#include "record/counters/plan.h"
#include "record/session/session.h"

#define BRANCH_EVENT_LIMIT 2

/* The most exact source that every kind of core accepts. */
enum branch_source branch_source_choose(const struct pmu_plan *plans, size_t plan_count,
                                        group_test *accepts);

struct branch_losses {
    uint64_t lost_count, throttled_ns;
};
/* And forgets them. */
void branch_losses_note(struct branch_losses *losses, struct session *session);

struct branch_sampling;

/* After an error nothing is sampled, and *sampling is NULL. */
MUST_CHECK struct error *branch_sampling_start(struct session *session,
                                               const struct pmu_plan *plans, size_t plan_count,
                                               enum branch_source source,
                                               struct branch_sampling **sampling);
void branch_sampling_destroy(struct branch_sampling *sampling);
/* Before each interval is written. It delivers the session's records. */
void branch_sampling_read(struct branch_sampling *sampling);
void branch_sampling_write_interval(struct branch_sampling *sampling, uint64_t from_ns,
                                    uint64_t to_ns);
/* Notes what the kernel dropped or throttled since the last call. */
void branch_sampling_note_losses(struct branch_sampling *sampling);
