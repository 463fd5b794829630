/* Concludes what ended a wait, and whether it timed out, from as much as was seen of it. Pure. */
#pragma once

#include "record/locks/trace/tables.h"

/* Sets the manner and the waker of `result`, whose times must be set. */
void ending_conclude(const struct pending_wait *wait, const struct wait_site *site,
                     struct ledger_wait *result);
