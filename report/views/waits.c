/* kreport waits: all time off the CPU. */
#include "report/views/waits.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/locks/functions.h"
#include "common/locks/off_cpu.h"
#include "common/query/filter.h"
#include "report/views/wait_rows.h"

/* clang-format off */
#define TIME_COLUMNS(row) \
    PART_COLUMN(row, time., wait_ns, "wait", COLUMN_DURATION), \
    PART_COLUMN(row, time., wait_pct, "share", COLUMN_PERCENT), \
    PART_COLUMN(row, time., count, "count", COLUMN_COUNT), \
    PART_COLUMN(row, time., wait_mean_ns, "mean", COLUMN_DURATION)
/* clang-format on */

static struct time_cells time_cells(uint64_t wait_ns, uint64_t count, uint64_t whole_ns)
{
    return (struct time_cells){
        .wait_ns = number_cell(wait_ns),
        .wait_pct = share_cell(wait_ns, whole_ns),
        .count = nonzero_cell(count),
        .wait_mean_ns = number_cell(count ? wait_ns / count : NOT_MEASURED),
    };
}

static struct table *reason_rows(struct document *document, const struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        COLUMN(wait_reason_row, reason, "reason", COLUMN_TEXT),
        TIME_COLUMNS(wait_reason_row),
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (sum, &off_cpu->reasons)
        TABLE_ADD(table, wait_reason_row, .reason = wait_reason_name(sum->reason),
                  .time = time_cells(sum->wait_ns, sum->count, off_cpu->wait_ns));
    return table;
}

struct wait_thread_row {
    const char *reason;
    struct time_cells time;
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
};

static struct table *thread_rows(struct document *document, const struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        COLUMN(wait_thread_row, reason, "reason", COLUMN_TEXT),
        TIME_COLUMNS(wait_thread_row),
        COLUMN(wait_thread_row, pid, "pid", COLUMN_ID),
        COLUMN(wait_thread_row, tid, "tid", COLUMN_ID),
        COLUMN(wait_thread_row, thread, "thread", COLUMN_TEXT),
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (sum, &off_cpu->threads) {
        const struct thread *thread = &off_cpu->catalog.profile->threads.items[sum->thread];
        TABLE_ADD(table, wait_thread_row, .reason = wait_reason_name(sum->reason),
                  .time = time_cells(sum->wait_ns, sum->count, off_cpu->wait_ns),
                  .pid = nonzero_cell(thread->pid), .tid = nonzero_cell(thread->tid),
                  .thread = thread->name);
    }
    return table;
}

struct wait_site_row {
    const char *reason;
    struct time_cells time;
    struct site_cells site;
    const struct table *stack;
};

static struct table *site_rows(struct document *document, struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        COLUMN(wait_site_row, reason, "reason", COLUMN_TEXT),
        TIME_COLUMNS(wait_site_row),
        SITE_COLUMNS(wait_site_row),
        DATA_COLUMN(wait_site_row, stack, COLUMN_LIST),
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (cost, &off_cpu->sites.sites) {
        const struct site_cells site =
            site_cells(document, off_cpu->catalog.profile, cost->location);
        TABLE_ADD(table, wait_site_row, .reason = wait_reason_name(cost->group),
                  .time = time_cells(cost->time_ns, cost->count, off_cpu->wait_ns), .site = site,
                  .stack = stack_list(document, &off_cpu->catalog, cost->stack));
    }
    return table;
}

static const char *title_of(struct document *document, const struct off_cpu *off_cpu)
{
    AUTO_BUFFER struct buffer title = {0};
    buffer_printf(&title, "Threads spent %s off the CPU", format_duration(off_cpu->wait_ns).text);
    VECTOR_EACH (sum, &off_cpu->reasons)
        buffer_printf(&title, "%s %s %s", sum == off_cpu->reasons.items ? ":" : ",",
                      wait_reason_name(sum->reason), format_duration(sum->wait_ns).text);
    return arena_string(&document->arena, buffer_string(&title));
}

static void explain_gaps(struct document *document, const struct off_cpu *off_cpu, size_t row_limit)
{
    if (!(off_cpu->catalog.measures & MEASURES_OFF_CPU))
        document_footnote(document, "Only waits in the C library's lock, sleep and join functions "
                                    "were seen. --locks=trace sees all time off the CPU.");
    for (size_t row = 0; row < MIN(off_cpu->sites.sites.count, row_limit); row++) {
        if (!off_cpu->sites.sites.items[row].location) {
            document_footnote(document,
                              "[unknown]: the time was measured, but no stack was taken.");
            return;
        }
    }
}

struct wait_members {
    struct capture_cells capture;
    struct number_cell wait_ns;
    const struct table *reasons;
};

static const struct column member_columns[] = {
    CAPTURE_COLUMNS(wait_members),
    DATA_COLUMN(wait_members, wait_ns, COLUMN_DURATION),
    DATA_COLUMN(wait_members, reasons, COLUMN_TABLE),
};

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_OFF_CPU struct off_cpu off_cpu;
    TRY(off_cpu_init(&off_cpu, request->query));
    if (!off_cpu.reasons.count && (off_cpu.wait_ns || filter_narrows(request->query)))
        return filter_explain_empty(request->query, "waits");

    struct table *reasons = reason_rows(document, &off_cpu);
    document->title = title_of(document, &off_cpu);
    struct wait_members *members = DOCUMENT_MEMBERS(document, wait_members, member_columns);
    members->capture = describe_capture(document, &off_cpu.catalog);
    members->wait_ns = number_cell(off_cpu.wait_ns);
    members->reasons = reasons;
    if (string_equal(request->by, "site")) {
        document->rows = site_rows(document, &off_cpu);
        explain_gaps(document, &off_cpu, request->row_limit);
    } else {
        document->rows =
            string_equal(request->by, "thread") ? thread_rows(document, &off_cpu) : reasons;
    }
    return NULL;
}

const struct view waits_view = {
    .name = "waits",
    .summary = "time off the CPU, by reason and call site",
    .by = "site|reason|thread",
    .text_rows = 25,
    .build = build,
};
