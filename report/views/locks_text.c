#include "report/views/locks_text.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/short_name.h"
#include "report/views/locks_rows.h"

#include <inttypes.h>

#define DETAILED_LOCKS 5
#define DETAILED_PCT 2.0
#define SITES_SHOWN 4
#define FRAMES_SHOWN 12
#define HISTOGRAM_LINES 12
#define BAR_CELLS 24
#define SITE_CELLS 56
#define CALLER_CELLS 40
#define LINE_CELLS 120
#define NARROW_CELLS 100
#define INDENT 2

/* The only bare futex whose holder is known is a thread's end. */
static void print_link(const struct deadlock_thread_row *thread, struct output *output)
{
    const char *kind = thread->kind;
    const uint64_t holder = cell_number(thread->held_by_tid);
    AUTO_FREE char *awaited =
        string_equal(kind, "futex")
            ? string_format("thread %" PRIu64 " to end", holder)
            : string_format("%s %s, held by thread %" PRIu64, kind, thread->waits_for, holder);
    screen_paragraph(output, STYLE_PLAIN, INDENT, "thread %" PRIu64 " (%s) waits for %s",
                     cell_number(thread->tid), thread->thread, awaited);
}

static void print_deadlock(const struct table *threads, struct output *output)
{
    if (threads->row_count == 1)
        screen_print(output, STYLE_HOT, "Deadlock: a thread waits for itself");
    else
        screen_print(output, STYLE_HOT, "Deadlock: %zu threads wait for each other",
                     threads->row_count);
    screen_end_line(output);
    for (size_t row = 0; row < threads->row_count; row++) {
        const struct deadlock_thread_row *thread = TABLE_AT(threads, deadlock_thread_row, row);
        print_link(thread, output);
        CLEANUP(arena_deinit) struct arena arena = {0};
        const struct table *frames = thread->frames;
        struct table *shown = table_select(&arena, frames, frames->columns, frames->column_count);
        for (size_t i = 0; i < shown->column_count; i++)
            shown->columns[i].heading = shown->columns[i].heading ? "" : NULL;
        shown->row_count = MIN(frames->row_count, FRAMES_SHOWN);
        screen_table(output, shown, 3 * INDENT);
    }
    screen_end_line(output);
}

/* Both counts and time are drawn: many short waits may matter less than one long one. */
static void print_histogram(const struct table *histogram, struct output *output)
{
    const size_t step = (histogram->row_count + HISTOGRAM_LINES - 1) / HISTOGRAM_LINES;
    uint64_t counts[HISTOGRAM_LINES] = {0}, waits_ns[HISTOGRAM_LINES] = {0};
    uint64_t most = 1, most_ns = 1;
    for (size_t row = 0; row < histogram->row_count; row++) {
        counts[row / step] += cell_number(TABLE_AT(histogram, histogram_row, row)->count);
        waits_ns[row / step] += cell_number(TABLE_AT(histogram, histogram_row, row)->wait_ns);
        most = MAX(most, counts[row / step]);
        most_ns = MAX(most_ns, waits_ns[row / step]);
    }
    const int count_width = (int)MAX(strlen(format_count(most).text), strlen("waits"));
    screen_end_line(output);
    screen_print(output, STYLE_DIM, "%*s%-19s  %*s %*s  %s", INDENT, "", "length of a wait",
                 count_width, "waits", BAR_CELLS, "", "their time");
    screen_end_line(output);
    for (size_t row = 0; row < histogram->row_count; row += step) {
        const size_t last = MIN(row + step, histogram->row_count) - 1, line = row / step;
        screen_print(
            output, STYLE_PLAIN, "%*s%8s - %-8s  %*s ", INDENT, "",
            format_duration(cell_number(TABLE_AT(histogram, histogram_row, row)->from_ns)).text,
            format_duration(cell_number(TABLE_AT(histogram, histogram_row, last)->to_ns)).text,
            count_width, format_count(counts[line]).text);
        screen_bar(output, STYLE_ACCENT, 100 * (double)counts[line] / (double)most, BAR_CELLS);
        if (counts[line]) {
            screen_print(output, STYLE_PLAIN, "  %8s ", format_duration(waits_ns[line]).text);
            screen_bar(output, STYLE_WARM, 100 * (double)waits_ns[line] / (double)most_ns,
                       BAR_CELLS / 2);
        }
        screen_end_line(output);
    }
}

/* Those that start every thread say nothing. */
static bool is_plumbing(const char *function)
{
    static const char *const prefixes[] = {
        "_start",          "__libc_start",  "start_thread",  "clone",
        "__clone",         "thread_start",  "libc.so",       "libstdc++.so",
        "execute_native_", "std::thread::", "std::__invoke",
    };
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (string_starts_with(function, prefixes[i]))
            return true;
    return false;
}

/* Such as "mariadbd+0xde2ac0". */
static bool is_unnamed(const char *function)
{
    return strstr(function, "+0x") != NULL;
}

/* In a stripped program the exported callers say more than the nearest, so those are kept. */
static bool has_named_caller(const struct table *stack, size_t caller)
{
    while (--caller > 0)
        if (!is_unnamed(TABLE_AT(stack, text_item, caller - 1)->text) &&
            !is_plumbing(TABLE_AT(stack, text_item, caller - 1)->text))
            return true;
    return false;
}

static void print_callers(const struct table *stack, size_t indent, struct output *output)
{
    AUTO_BUFFER struct buffer line = {0};
    bool skipped = false;
    for (size_t caller = stack->row_count; caller-- > 1;) {
        AUTO_BUFFER struct buffer name = {0};
        bare_name_append(&name, TABLE_AT(stack, text_item, caller - 1)->text);
        if (is_plumbing(buffer_string(&name)))
            continue;
        if (is_unnamed(buffer_string(&name)) && has_named_caller(stack, caller)) {
            skipped = true;
            continue;
        }
        const size_t before = line.size;
        buffer_printf(&line, "%s%s← ", before ? " " : "", skipped ? "← … " : "");
        skipped = false;
        short_name_append(&line, buffer_string(&name), CALLER_CELLS);
        if (before &&
            indent + text_width(buffer_string(&line)) + 2 > MIN(screen_width(output), LINE_CELLS)) {
            line.size = before;
            buffer_append_string(&line, " …");
            break;
        }
    }
    if (!line.size)
        return;
    screen_print(output, STYLE_DIM, "%*s%s", (int)indent, "", buffer_string(&line));
    screen_end_line(output);
}

static void print_site(const struct lock_party_row *party, struct output *output)
{
    const double pct = cell_known(party->share_pct) ? cell_real(party->share_pct) : 0;
    AUTO_BUFFER struct buffer name = {0};
    screen_note_function(output, (struct named_function){party->site.function});
    short_name_append(&name, party->site.function, MIN(screen_width(output) / 2, SITE_CELLS));
    screen_print(output, STYLE_PLAIN, "%*s%8s ", INDENT, "",
                 format_duration(cell_number(party->time_ns)).text);
    screen_print(output, style_for_heat(pct), "%5.1f%%", pct);
    screen_print(output, STYLE_PLAIN, "  %s", buffer_string(&name));
    if (party->site.source)
        screen_print(output, STYLE_ACCENT, "  %s", party->site.source);
    if (cell_known(party->count))
        screen_print(output, STYLE_DIM, "  %s×", format_count(cell_number(party->count)).text);
    screen_end_line(output);
    print_callers(party->stack, INDENT + 19, output);
}

static void print_sites(const char *heading, const struct table *sites, size_t limit,
                        struct output *output)
{
    if (!sites->row_count)
        return;
    screen_end_line(output);
    screen_paragraph(output, STYLE_DIM, INDENT, "%s", heading);
    for (size_t row = 0; row < MIN(sites->row_count, limit); row++)
        print_site(TABLE_AT(sites, lock_party_row, row), output);
    if (sites->row_count > limit)
        screen_paragraph(output, STYLE_DIM, INDENT + 17, "and %zu more; --lock NAME shows all",
                         sites->row_count - limit);
}

static void append_part(struct buffer *text, struct number_cell part_ns, const char *what)
{
    if (cell_known(part_ns) && cell_number(part_ns))
        buffer_printf(text, "%s%s %s", text->size ? ", " : "Of the wait: ",
                      format_duration(cell_number(part_ns)).text, what);
}

/* What the other parts leave, if it is worth a mention. */
static struct number_cell between_holders(const struct lock_row *lock)
{
    const uint64_t wait_ns = cell_number(lock->wait_ns);
    uint64_t known_ns = cell_number(lock->blame_ns);
    if (cell_known(lock->runqueue_ns))
        known_ns += cell_number(lock->runqueue_ns) + cell_number(lock->spin_ns);
    return number_cell(known_ns < wait_ns - wait_ns / 50 ? wait_ns - known_ns : NOT_MEASURED);
}

static void print_parts(const struct lock_row *lock, struct output *output)
{
    const struct number_cell blame_ns = lock->blame_ns;
    const struct number_cell runqueue_ns = lock->runqueue_ns;
    const uint64_t open_waits = cell_number(lock->open_waits);
    AUTO_BUFFER struct buffer text = {0};
    append_part(&text, blame_ns, "for a holder");
    append_part(&text, runqueue_ns, "for a CPU");
    if (cell_known(blame_ns) && string_equal(lock->lock, runtime_lock_name(RUNTIME_LOCK_GIL)))
        append_part(&text, between_holders(lock), "for a holder that was not running");
    else if (cell_known(blame_ns) && !open_waits)
        append_part(&text, between_holders(lock),
                    cell_known(runqueue_ns) ? "between holders"
                                            : "between holders (waking up, or waiting for a CPU)");
    append_part(&text, lock->spin_ns, "spinning");
    if (text.size)
        screen_paragraph(output, STYLE_PLAIN, INDENT, "%s.", buffer_string(&text));
    if (open_waits)
        screen_paragraph(output, STYLE_WARM, INDENT, "%s %s still open at the end.",
                         format_count(open_waits).text,
                         open_waits == 1 ? "wait was" : "waits were");
}

static void print_detail(const struct table *rows, size_t row, struct output *output)
{
    const struct lock_row *lock = TABLE_AT(rows, lock_row, row);
    const size_t site_limit = rows->row_count == 1 ? SIZE_MAX : SITES_SHOWN;
    const struct table *histogram = lock->histogram;
    screen_end_line(output);
    screen_print(output, STYLE_BOLD, "%s", lock->lock);
    screen_print(output, STYLE_PLAIN, "  %s, %s of waiting", lock->kind,
                 format_duration(cell_number(lock->wait_ns)).text);
    if (cell_known(lock->pid))
        screen_print(output, STYLE_DIM, "  pid %" PRIu64, cell_number(lock->pid));
    screen_end_line(output);
    screen_paragraph(output, STYLE_PLAIN, INDENT, "Role: %s, as %s.", lock->meaning.role,
                     lock->meaning.because);
    print_parts(lock, output);
    if (histogram->row_count)
        print_histogram(histogram, output);
    print_sites("who waited", lock->waiters, site_limit, output);
    print_sites("who held it meanwhile", lock->holders, site_limit, output);
}

struct idle_row {
    const char *lock;
    const char *kind;
    struct number_cell contended;
    struct number_cell wait_ns;
    struct number_cell wait_p50_ns;
    const char *function;
    struct role_cells meaning;
};

static void print_unranked(const struct table *rows, enum wait_role role, const char *heading,
                           struct arena *arena, struct output *output)
{
    static const struct column columns[] = {
        SCREEN_COLUMN(idle_row, lock, "waiting on", COLUMN_FUNCTION),
        SCREEN_COLUMN(idle_row, kind, "kind", COLUMN_TEXT),
        SCREEN_COLUMN(idle_row, contended, "waits", COLUMN_COUNT),
        SCREEN_COLUMN(idle_row, wait_ns, "wait", COLUMN_DURATION),
        SCREEN_COLUMN(idle_row, wait_p50_ns, "p50", COLUMN_DURATION),
        SCREEN_COLUMN(idle_row, function, "mostly in", COLUMN_FUNCTION),
        SCREEN_COLUMN(idle_row, meaning.evidence, "evidence", COLUMN_TEXT),
    };
    struct table *idle = TABLE_CREATE(arena, columns);
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct lock_row *lock = TABLE_AT(rows, lock_row, row);
        if (string_equal(lock->meaning.role, wait_role_name(role)) && lock->waiters->row_count)
            TABLE_ADD(idle, idle_row, .lock = lock->label, .meaning = lock->meaning,
                      .kind = lock->kind, .contended = lock->contended, .wait_ns = lock->wait_ns,
                      .wait_p50_ns = lock->wait_p50_ns,
                      .function = TABLE_AT(lock->waiters, lock_party_row, 0)->site.function);
    }
    if (idle->row_count)
        screen_heading(output, "%s", heading);
    screen_table(output, idle, 0);
}

size_t count_contended_locks(const struct table *rows)
{
    size_t count = 0;
    while (count < rows->row_count && !cell_flag(TABLE_AT(rows, lock_row, count)->idle))
        count++;
    return count;
}

/* The names need the room. */
static void drop_columns(struct table *ranking, struct output *output)
{
    bool has_unknown = false;
    for (size_t row = 0; row < ranking->row_count; row++)
        has_unknown |= string_equal(TABLE_AT(ranking, lock_row, row)->meaning.role,
                                    wait_role_name(ROLE_UNKNOWN));
    if (!has_unknown)
        TABLE_COLUMN(ranking, lock_row, meaning.role)->heading = NULL;
    if (screen_width(output) >= NARROW_CELLS)
        return;
    TABLE_COLUMN(ranking, lock_row, wait_p50_ns)->heading = NULL;
    TABLE_COLUMN(ranking, lock_row, wait_p99_ns)->heading = NULL;
    TABLE_COLUMN(ranking, lock_row, hold_at_least_ns)->heading = NULL;
}

static void print_locks(const struct table *rows, struct output *output)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *ranking = table_select(&arena, rows, rows->columns, rows->column_count);
    ranking->row_count = count_contended_locks(rows);
    drop_columns(ranking, output);
    screen_table(output, ranking, 0);
    for (size_t row = 0; row < MIN(ranking->row_count, DETAILED_LOCKS); row++) {
        const struct lock_row *lock = TABLE_AT(rows, lock_row, row);
        if (cell_number(lock->wait_ns) && (row == 0 || cell_real(lock->wait_pct) >= DETAILED_PCT))
            print_detail(rows, row, output);
    }
    if (rows->row_count == 1 && !ranking->row_count) {
        print_detail(rows, 0, output);
        return;
    }
    print_unranked(rows, ROLE_DEPENDENCY, "Dependencies: waiting for a result", &arena, output);
    print_unranked(rows, ROLE_IDLE, "Idle: waiting for work, not for a lock", &arena, output);
}

void locks_print(const struct document *document, struct output *output)
{
    const struct table *deadlocks = MEMBERS_OF(document, lock_members)->deadlocks;
    for (size_t row = 0; row < deadlocks->row_count; row++)
        print_deadlock(TABLE_AT(deadlocks, deadlock_row, row)->threads, output);
    if (TABLE_HOLDS(document->rows, lock_row))
        print_locks(document->rows, output);
    else
        screen_table(output, document->rows, 0);
}
