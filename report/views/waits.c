/* kreport waits: all time off the CPU. */
#include "report/views/waits.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/locks/functions.h"
#include "common/locks/off_cpu.h"
#include "common/query/filter.h"
#include "report/views/wait_events.h"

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

struct wait_role_row {
    const char *role;
    struct number_cell wait_ns;
};

static struct table *role_rows(struct document *document, const struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        DATA_COLUMN(wait_role_row, role, COLUMN_TEXT),
        DATA_COLUMN(wait_role_row, wait_ns, COLUMN_DURATION),
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    for (enum wait_role role = 0; role < WAIT_ROLE_COUNT; role++)
        TABLE_ADD(table, wait_role_row, .role = wait_role_name(role),
                  .wait_ns = number_cell(off_cpu->role_ns[role]));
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

static struct table *waker_rows(struct document *document, struct lock_catalog *catalog,
                                const struct wait_place *place)
{
    static const struct column columns[] = {
        PART_COLUMN(wait_waker_row, waker., kind, NULL, COLUMN_TEXT),
        PART_COLUMN(wait_waker_row, waker., function, NULL, COLUMN_FUNCTION),
        PART_COLUMN(wait_waker_row, waker., thread, NULL, COLUMN_TEXT),
        PART_COLUMN(wait_waker_row, waker., process, NULL, COLUMN_TEXT),
        DATA_COLUMN(wait_waker_row, wait_ns, COLUMN_DURATION),
    };
    struct table *table = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (cost, &place->wakers) {
        const struct waker_cells waker = waker_cells(document, catalog, &cost->waker);
        TABLE_ADD(table, wait_waker_row, .waker = waker, .wait_ns = number_cell(cost->wait_ns));
    }
    return table;
}

static struct table *site_rows(struct document *document, struct off_cpu *off_cpu)
{
    static const struct column columns[] = {
        COLUMN(wait_site_row, reason, "reason", COLUMN_TEXT),
        TIME_COLUMNS(wait_site_row),
        SITE_COLUMNS(wait_site_row),
        DATA_COLUMN(wait_site_row, stack, COLUMN_LIST),
        ROLE_COLUMNS(wait_site_row),
        DATA_COLUMN(wait_site_row, syscall, COLUMN_TEXT),
        SCREEN_COLUMN(wait_site_row, entry, "call", COLUMN_TEXT),
        SCREEN_COLUMN(wait_site_row, waker, "woken by", COLUMN_FUNCTION),
        DATA_COLUMN(wait_site_row, wakers, COLUMN_TABLE),
    };
    struct lock_catalog *catalog = &off_cpu->catalog;
    struct table *table = TABLE_CREATE(&document->arena, columns);
    /* These go only where the line would otherwise run off the screen. */
    TABLE_COLUMN(table, wait_site_row, time.wait_mean_ns)->need = NEEDED_LEAST;
    TABLE_COLUMN(table, wait_site_row, entry)->need = NEEDED_LITTLE;
    TABLE_COLUMN(table, wait_site_row, site.function)->wanted_width = NARROWEST_TEXT;
    TABLE_COLUMN(table, wait_site_row, waker)->wanted_width = NARROWEST_TEXT;
    VECTOR_EACH (cost, &off_cpu->sites.sites) {
        const struct wait_place *place = &off_cpu->places.items[cost->group];
        const struct site_cells site = site_cells(document, catalog->profile, cost->location);
        const struct table *wakers = waker_rows(document, catalog, place);
        const char *syscall =
            place->syscall ? arena_string(&document->arena, place->syscall) : NULL;
        TABLE_ADD(table, wait_site_row, .reason = wait_reason_name(place->reason),
                  .time = time_cells(cost->time_ns, cost->count, off_cpu->wait_ns), .site = site,
                  .stack = wait_stack_list(document, catalog, cost->stack, place->kernel_stack),
                  .meaning = role_cells(place->evidence), .syscall = syscall,
                  .entry = place->faults ? "page fault" : syscall,
                  .waker =
                      wakers->row_count ? TABLE_AT(wakers, wait_waker_row, 0)->waker.label : NULL,
                  .wakers = wakers);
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
    const struct table *roles;
};

static const struct column member_columns[] = {
    CAPTURE_COLUMNS(wait_members),
    DATA_COLUMN(wait_members, wait_ns, COLUMN_DURATION),
    DATA_COLUMN(wait_members, reasons, COLUMN_TABLE),
    DATA_COLUMN(wait_members, roles, COLUMN_TABLE),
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
    members->roles = role_rows(document, &off_cpu);
    if (string_equal(request->by, "site")) {
        document->rows = site_rows(document, &off_cpu);
        explain_gaps(document, &off_cpu, request->row_limit);
    } else if (string_equal(request->by, "event")) {
        wait_events_build(document, &off_cpu.catalog, request->row_limit);
    } else {
        document->rows =
            string_equal(request->by, "thread") ? thread_rows(document, &off_cpu) : reasons;
    }
    return NULL;
}

const struct view waits_view = {
    .name = "waits",
    .summary = "time off the CPU, by reason and call site, with its role and wakers",
    .by = "site|reason|thread|event",
    .text_rows = 25,
    .build = build,
};
