/*
 * Blame is booked when a lock is released, or later, so a short --time can hold waits without
 * theirs. It is then taken to be as in the whole recording.
 */
#pragma once

#include "common/locks/contention.h"

/* Takes locks that stand at their ids, and holders that are not yet finished. */
void spread_missing_blame(struct contention *contention);
