/* kreport waits: all time off the CPU. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/locks/functions.h"
#include "common/locks/off_cpu.h"
#include "common/profile/filter.h"
#include "report/views/wait_rows.h"

/* clang-format off */
#define TIME_COLUMNS {"wait_ns", "wait", COLUMN_DURATION}, {"wait_pct", "share", COLUMN_PERCENT}, \
    {"count", "count", COLUMN_COUNT}, {"wait_mean_ns", "mean", COLUMN_DURATION}
/* clang-format on */
#define TIME_VALUES(wait_ns, count, whole_ns)                                    \
    value_number(wait_ns), share_value(wait_ns, whole_ns), value_nonzero(count), \
        value_number((count) ? (wait_ns) / (count) : NOT_MEASURED)

static struct table *reason_rows(struct document *document, const struct off_cpu *off_cpu)
{
    static const struct column columns[] = {{"reason", "reason", COLUMN_TEXT}, TIME_COLUMNS};
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (sum, &off_cpu->reasons)
        TABLE_ROW(table, value_text(wait_reason_name(sum->reason)),
                  TIME_VALUES(sum->wait_ns, sum->count, off_cpu->wait_ns));
    return table;
}

static struct table *thread_rows(struct document *document, const struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        {"reason", "reason", COLUMN_TEXT}, TIME_COLUMNS,
        {"pid", "pid", COLUMN_ID},         {"tid", "tid", COLUMN_ID},
        {"thread", "thread", COLUMN_TEXT},
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (sum, &off_cpu->threads) {
        const struct thread *thread = &off_cpu->catalog.profile->threads.items[sum->thread];
        TABLE_ROW(table, value_text(wait_reason_name(sum->reason)),
                  TIME_VALUES(sum->wait_ns, sum->count, off_cpu->wait_ns),
                  value_nonzero(thread->pid), value_nonzero(thread->tid), value_text(thread->name));
    }
    return table;
}

static struct table *site_rows(struct document *document, struct off_cpu *off_cpu)
{
    static const struct column columns[] = {{"reason", "reason", COLUMN_TEXT},
                                            TIME_COLUMNS,
                                            SITE_COLUMNS,
                                            {"stack", NULL, COLUMN_LIST}};
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (cost, &off_cpu->sites.sites) {
        const struct site_values site =
            site_values(document, off_cpu->catalog.profile, cost->location);
        TABLE_ROW(table, value_text(wait_reason_name(cost->group)),
                  TIME_VALUES(cost->time_ns, cost->count, off_cpu->wait_ns), SITE_VALUES(site),
                  stack_value(document, &off_cpu->catalog, cost->stack));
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

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_OFF_CPU struct off_cpu off_cpu;
    TRY(off_cpu_init(&off_cpu, request->profile));
    if (!off_cpu.reasons.count && (off_cpu.wait_ns || filter_narrows(request->profile)))
        return filter_explain_empty(request->profile, "waits");

    struct table *reasons = reason_rows(document, &off_cpu);
    document->title = title_of(document, &off_cpu);
    describe_capture(document, &off_cpu.catalog);
    document_set(document, "wait_ns", COLUMN_DURATION, value_number(off_cpu.wait_ns));
    document_set(document, "reasons", COLUMN_TABLE, value_table(reasons));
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
