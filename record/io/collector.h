/* --io: reads, writes and syncs by file and socket, and the disks' latency. */
#pragma once

#include "record/session/collector.h"

extern const struct collector io_collector;

/* For the collectors that are listed after it, from their `create` on. */
static inline bool io_is_recorded(struct session *session)
{
    return session_collector_state(session, &io_collector) != NULL;
}

/* For the same: its programs in the kernel, to borrow maps from. An error says why it has none. */
MUST_CHECK struct error *io_programs(struct session *session, const struct loaded **programs);
