/* Counts the targets' reads, writes and syncs through BPF, and writes their records. */
#pragma once

#include "record/session/session.h"

struct io_calls;

/* An error says why it cannot be done, and what would change that. */
MUST_CHECK struct error *io_calls_create(const struct roster *roster, struct io_calls **calls);
void io_calls_destroy(struct io_calls *calls);
/* To lend its maps. */
const struct loaded *io_calls_object(const struct io_calls *calls);

/* These follow the collector's functions of the same names. */
MUST_CHECK struct error *io_calls_start(struct io_calls *calls, struct session *session);
void io_calls_tick(struct io_calls *calls, uint64_t time_ns);
void io_calls_pause(struct io_calls *calls, bool paused);
void io_calls_end_segment(struct io_calls *calls);
void io_calls_begin_segment(struct io_calls *calls);
void io_calls_retarget(struct io_calls *calls);
void io_calls_finish(struct io_calls *calls);
