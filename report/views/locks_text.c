#include "report/views/locks_text.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/short_name.h"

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
#define INDENT 2

static uint64_t number_at(const struct table *table, size_t row, const char *key)
{
    return table_get(table, row, key).number;
}

/* An empty table with the same columns, to show some of the rows. */
static struct table *table_like(const struct table *table, struct arena *arena)
{
    return table_create(arena, table->columns, table->column_count);
}

/* The only bare futex whose holder is known is a thread's end. */
static void print_link(const struct table *threads, size_t row, struct output *output)
{
    const char *kind = table_get(threads, row, "kind").text;
    const uint64_t holder = number_at(threads, row, "held_by_tid");
    AUTO_FREE char *awaited =
        string_equal(kind, "futex")
            ? string_format("thread %" PRIu64 " to end", holder)
            : string_format("%s %s, held by thread %" PRIu64, kind,
                            table_get(threads, row, "waits_for").text, holder);
    screen_paragraph(output, STYLE_PLAIN, INDENT, "thread %" PRIu64 " (%s) waits for %s",
                     number_at(threads, row, "tid"), table_get(threads, row, "thread").text,
                     awaited);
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
        print_link(threads, row, output);
        CLEANUP(arena_deinit) struct arena arena = {0};
        const struct table *frames = table_get(threads, row, "frames").table;
        struct table *shown = table_like(frames, &arena);
        for (size_t i = 0; i < shown->column_count; i++)
            shown->columns[i].heading = shown->columns[i].heading ? "" : NULL;
        for (size_t i = 0; i < MIN(frames->row_count, FRAMES_SHOWN); i++)
            table_add_row(shown, frames->rows[i], frames->column_count);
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
        counts[row / step] += number_at(histogram, row, "count");
        waits_ns[row / step] += number_at(histogram, row, "wait_ns");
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
        screen_print(output, STYLE_PLAIN, "%*s%8s - %-8s  %*s ", INDENT, "",
                     format_duration(number_at(histogram, row, "from_ns")).text,
                     format_duration(number_at(histogram, last, "to_ns")).text, count_width,
                     format_count(counts[line]).text);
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
        if (!is_unnamed(stack->rows[caller - 1][0].text) &&
            !is_plumbing(stack->rows[caller - 1][0].text))
            return true;
    return false;
}

static void print_callers(const struct table *stack, size_t indent, struct output *output)
{
    AUTO_BUFFER struct buffer line = {0};
    bool skipped = false;
    for (size_t caller = stack->row_count; caller-- > 1;) {
        AUTO_BUFFER struct buffer name = {0};
        bare_name_append(&name, stack->rows[caller - 1][0].text);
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

static void print_site(const struct table *sites, size_t row, struct output *output)
{
    const struct value *cells = sites->rows[row];
    const struct value source = cells[table_column(sites, "line") - sites->columns + 1];
    const struct value count = table_get(sites, row, "count");
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, table_get(sites, row, "function").text,
                      MIN(screen_width(output) / 2, SITE_CELLS));
    screen_print(output, STYLE_PLAIN, "%*s%8s ", INDENT, "", format_duration(cells[0].number).text);
    screen_print(output, style_for_heat(cells[1].real), "%5.1f%%",
                 cells[1].present ? cells[1].real : 0);
    screen_print(output, STYLE_PLAIN, "  %s", buffer_string(&name));
    if (source.present)
        screen_print(output, STYLE_ACCENT, "  %s", source.text);
    if (count.present)
        screen_print(output, STYLE_DIM, "  %s×", format_count(count.number).text);
    screen_end_line(output);
    print_callers(table_get(sites, row, "stack").table, INDENT + 19, output);
}

static void print_sites(const char *heading, const struct table *sites, size_t limit,
                        struct output *output)
{
    if (!sites->row_count)
        return;
    screen_end_line(output);
    screen_paragraph(output, STYLE_DIM, INDENT, "%s", heading);
    for (size_t row = 0; row < MIN(sites->row_count, limit); row++)
        print_site(sites, row, output);
    if (sites->row_count > limit)
        screen_paragraph(output, STYLE_DIM, INDENT + 17, "and %zu more; --lock NAME shows all",
                         sites->row_count - limit);
}

static void append_part(struct buffer *text, struct value part_ns, const char *what)
{
    if (part_ns.present && part_ns.number)
        buffer_printf(text, "%s%s %s",
                      text->size ? ", " : "Of the wait: ", format_duration(part_ns.number).text,
                      what);
}

/* What the other parts leave, if it is worth a mention. */
static struct value between_holders(const struct table *rows, size_t row)
{
    const uint64_t wait_ns = number_at(rows, row, "wait_ns");
    uint64_t known_ns = number_at(rows, row, "blame_ns");
    if (table_get(rows, row, "runqueue_ns").present)
        known_ns += number_at(rows, row, "runqueue_ns") + number_at(rows, row, "spin_ns");
    return known_ns < wait_ns - wait_ns / 50 ? value_number(wait_ns - known_ns) : VALUE_NULL;
}

static void print_parts(const struct table *rows, size_t row, struct output *output)
{
    const struct value blame_ns = table_get(rows, row, "blame_ns");
    const struct value runqueue_ns = table_get(rows, row, "runqueue_ns");
    const uint64_t open_waits = number_at(rows, row, "open_waits");
    AUTO_BUFFER struct buffer text = {0};
    append_part(&text, blame_ns, "for a holder");
    append_part(&text, runqueue_ns, "for a CPU");
    if (blame_ns.present && !open_waits)
        append_part(&text, between_holders(rows, row),
                    runqueue_ns.present ? "between holders"
                                        : "between holders (waking up, or waiting for a CPU)");
    append_part(&text, table_get(rows, row, "spin_ns"), "spinning");
    if (text.size)
        screen_paragraph(output, STYLE_PLAIN, INDENT, "%s.", buffer_string(&text));
    if (open_waits)
        screen_paragraph(output, STYLE_WARM, INDENT, "%s %s still open at the end.",
                         format_count(open_waits).text,
                         open_waits == 1 ? "wait was" : "waits were");
}

static void print_detail(const struct table *rows, size_t row, struct output *output)
{
    const size_t site_limit = rows->row_count == 1 ? SIZE_MAX : SITES_SHOWN;
    const struct table *histogram = table_get(rows, row, "histogram").table;
    screen_end_line(output);
    screen_print(output, STYLE_BOLD, "%s", table_get(rows, row, "lock").text);
    screen_print(output, STYLE_PLAIN, "  %s, %s of waiting", table_get(rows, row, "kind").text,
                 format_duration(number_at(rows, row, "wait_ns")).text);
    if (table_get(rows, row, "pid").present)
        screen_print(output, STYLE_DIM, "  pid %" PRIu64, number_at(rows, row, "pid"));
    screen_end_line(output);
    print_parts(rows, row, output);
    if (histogram->row_count)
        print_histogram(histogram, output);
    print_sites("who waited", table_get(rows, row, "waiters").table, site_limit, output);
    print_sites("who held it meanwhile", table_get(rows, row, "holders").table, site_limit, output);
}

static bool is_idle(const struct table *rows, size_t row)
{
    return table_get(rows, row, "idle").number;
}

static void print_idle(const struct table *rows, struct arena *arena, struct output *output)
{
    static const struct column columns[] = {
        {"lock", "waiting on", COLUMN_FUNCTION}, {"kind", "kind", COLUMN_TEXT},
        {"contended", "waits", COLUMN_COUNT},    {"wait_ns", "wait", COLUMN_DURATION},
        {"wait_p50_ns", "p50", COLUMN_DURATION}, {"function", "mostly in", COLUMN_FUNCTION},
    };
    struct table *idle = TABLE_CREATE(arena, columns);
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct table *waiters = table_get(rows, row, "waiters").table;
        if (is_idle(rows, row) && waiters->row_count)
            TABLE_ROW(idle, table_get(rows, row, "lock"), table_get(rows, row, "kind"),
                      table_get(rows, row, "contended"), table_get(rows, row, "wait_ns"),
                      table_get(rows, row, "wait_p50_ns"), table_get(waiters, 0, "function"));
    }
    if (idle->row_count)
        screen_heading(output, "Idle: waiting for work, not for a lock");
    screen_table(output, idle, 0);
}

static void print_locks(const struct table *rows, struct output *output)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *ranking = table_like(rows, &arena);
    for (size_t row = 0; row < rows->row_count && !is_idle(rows, row); row++)
        table_add_row(ranking, rows->rows[row], rows->column_count);
    screen_table(output, ranking, 0);
    for (size_t row = 0; row < MIN(ranking->row_count, DETAILED_LOCKS); row++)
        if (number_at(rows, row, "wait_ns") &&
            (row == 0 || table_get(rows, row, "wait_pct").real >= DETAILED_PCT))
            print_detail(rows, row, output);
    if (rows->row_count == 1 && !ranking->row_count)
        print_detail(rows, 0, output);
    else
        print_idle(rows, &arena, output);
}

void locks_print(const struct document *document, struct output *output)
{
    const struct table *deadlocks = document_get(document, "deadlocks").table;
    for (size_t row = 0; row < deadlocks->row_count; row++)
        print_deadlock(table_get(deadlocks, row, "threads").table, output);
    if (table_column(document->rows, "histogram"))
        print_locks(document->rows, output);
    else
        screen_table(output, document->rows, 0);
}
