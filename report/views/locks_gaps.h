/* Footnotes on what the locks view could not see, where its reader might otherwise be misled. */
#pragma once

#include "common/locks/contention.h"
#include "common/view/view.h"

void explain_lock_gaps(struct document *document, const struct contention *contention);
