/* kreport waits --by event: the longest single waits. */
#pragma once

#include "report/views/waits.h"

/* Sets the document's rows, each a wait_event_row. */
void wait_events_build(struct document *document, struct lock_catalog *catalog, size_t row_limit);
