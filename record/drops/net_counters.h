/*
 * The counters of one network namespace, which anybody may read. Its files stay open, so that they
 * can be read once more after its last process has gone.
 */
#pragma once

#include "common/stacks/tracker.h"
#include "record/drops/batch.h"

struct net_counters;

/* Those of this process's namespace; or NULL. `is_late` if the recording has run for a while. */
struct net_counters *net_counters_create(uint32_t pid, bool is_late);
void net_counters_destroy(struct net_counters *counters);

/*
 * Adds what has grown since the last call. With `is_traced` it leaves out the drops that the kernel
 * tells itself. The tracker is for the owners of sockets.
 */
void net_counters_read(struct net_counters *counters, bool is_traced, struct tracker *tracker,
                       struct drop_batch *batch);

/*
 * A listener also counts stray segments as dropped. This says how many of its count the namespace
 * confirms as connections that were turned away.
 */
uint64_t net_counters_confirm_listen_drops(struct net_counters *counters, uint64_t count);
