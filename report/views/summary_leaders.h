/* The summary's short forms of other views' rows. Each appends to the line that it is given. */
#pragma once

#include "common/base/buffer.h"
#include "common/render/table.h"

typedef void leader_teller(struct buffer *line, const struct table *rows);

leader_teller tell_top_modules, tell_top_threads, tell_top_locks, tell_top_allocator,
    tell_top_branch;

/* How many rows of hotspot_row have a cost of their own; at most `limit`. They come first. */
size_t count_busy_rows(const struct table *rows, size_t limit);
