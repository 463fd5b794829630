/* Branches and accesses from a CPU that samples whole operations: Arm's SPE or AMD's IBS. */
#pragma once

#include "common/operations/sink.h"
#include "common/pmu/machine.h"
#include "record/session/session.h"

/* BRANCH_SOURCE_COUNTS if sysfs lists neither. */
enum branch_source operation_source_find(const struct machine *machine);
/* Whether this user may have it, tried on our own thread. */
MUST_CHECK struct error *operation_source_try(const struct machine *machine);

struct operation_sampling;

/* The machine must have one. After an error nothing is sampled, and *sampling is NULL. */
MUST_CHECK struct error *operation_sampling_start(struct session *session,
                                                  const struct machine *machine,
                                                  struct operation_sampling **sampling);
void operation_sampling_destroy(struct operation_sampling *sampling);

/* Gives all the accesses to another, instead of writing some. */
void operation_sampling_hand_accesses(struct operation_sampling *sampling, access_taker *take,
                                      void *context);
void operation_sampling_forgo_branches(struct operation_sampling *sampling);
/* What --branches has started, from `start` on; or NULL. */
struct operation_sampling *counters_operation_sampling(struct session *session);

/* Also before the last interval. */
void operation_sampling_pause(struct operation_sampling *sampling, bool paused);
void operation_sampling_retarget(struct operation_sampling *sampling);
/* Before each interval is written. It delivers the session's records. */
void operation_sampling_read(struct operation_sampling *sampling);
void operation_sampling_write_interval(struct operation_sampling *sampling, uint64_t from_ns,
                                       uint64_t to_ns);
/* Notes what was dropped or throttled since the last call. */
void operation_sampling_note_losses(struct operation_sampling *sampling);
