#include "report/views/summary_leaders.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/short_name.h"
#include "report/views/branches.h"
#include "report/views/heap_rows.h"
#include "report/views/hotspots.h"
#include "report/views/locks_rows.h"
#include "report/views/locks_text.h"

#include <inttypes.h>

#define LEADERS 3
#define NAME_WIDTH 40

size_t count_busy_rows(const struct table *rows, size_t limit)
{
    size_t count = 0;
    while (count < MIN(rows->row_count, limit) &&
           cell_real(TABLE_AT(rows, hotspot_row, count)->self_pct) > 0)
        count++;
    return count;
}

void tell_top_modules(struct buffer *line, const struct table *rows)
{
    for (size_t i = 0; i < count_busy_rows(rows, LEADERS); i++) {
        const struct hotspot_row *row = TABLE_AT(rows, hotspot_row, i);
        buffer_printf(line, "%s%s %.1f%%", i ? ", " : "", row->module ?: "[unknown]",
                      cell_real(row->self_pct));
    }
}

void tell_top_threads(struct buffer *line, const struct table *rows)
{
    for (size_t i = 0; i < count_busy_rows(rows, LEADERS); i++) {
        const struct hotspot_row *row = TABLE_AT(rows, hotspot_row, i);
        buffer_printf(line, "%s%s", i ? ", " : "", row->thread ?: "[unknown]");
        if (cell_known(row->tid))
            buffer_printf(line, " (%" PRIu64 ")", cell_number(row->tid));
        buffer_printf(line, " %.1f%%", cell_real(row->self_pct));
    }
}

/* Idle waits come after the locks, and would read as contention. */
void tell_top_locks(struct buffer *line, const struct table *rows)
{
    for (size_t i = 0; i < MIN(count_contended_locks(rows), LEADERS); i++) {
        const struct lock_row *row = TABLE_AT(rows, lock_row, i);
        if (!cell_known(row->wait_ns) || !cell_number(row->wait_ns))
            return;
        buffer_printf(line, "%s %s for ", i ? "," : ":",
                      format_duration(cell_number(row->wait_ns)).text);
        short_name_append(line, row->lock ?: "[unknown]", NAME_WIDTH);
        if (string_equal(row->meaning.role, wait_role_name(ROLE_UNKNOWN)))
            buffer_append_string(line, " (role unknown)");
    }
}

static void tell_function(struct buffer *line, const char *function)
{
    if (!function)
        return;
    buffer_append_string(line, "; most in ");
    short_name_append(line, function, NAME_WIDTH);
}

void tell_top_allocator(struct buffer *line, const struct table *rows)
{
    if (rows->row_count)
        tell_function(line, TABLE_AT(rows, heap_row, 0)->site.function);
}

void tell_top_branch(struct buffer *line, const struct table *rows)
{
    if (rows->row_count)
        tell_function(line, TABLE_AT(rows, branch_row, 0)->function);
}
