/*
 * Counts and times the user's own functions, as --lock-functions names them, and tells the user
 * what matched. The functions follow those of a collector.
 */
#pragma once

#include "common/ledger/ledger.h"
#include "record/locks/functions/selection.h"
#include "record/session/session.h"

struct probes;

/* The selection is borrowed, with the standard functions claimed. Without the right, it says so. */
struct probes *probes_create(struct session *session, struct selection *selection);
/* NULL is allowed. */
void probes_destroy(struct probes *probes);

/* `command` is about to be launched; or NULL. */
void probes_start(struct probes *probes, struct ledger *ledger, const char *command);
void probes_tick(struct probes *probes, uint64_t time_ns);
void probes_end_segment(struct probes *probes);
void probes_begin_segment(struct probes *probes);
void probes_finish(struct probes *probes);
