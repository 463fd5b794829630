/*
 * Locks by call path. A global is its own group, and other locks go by the function that waits. A
 * lock that is waited for in several groups, as when its address is used again, is one in each.
 */
#pragma once

#include "common/locks/habits.h"

/* From judged habits, fills the catalog's groups and verdicts, and gives each lock its group. */
void group_locks(struct habits *habits, struct lock_catalog *catalog);
