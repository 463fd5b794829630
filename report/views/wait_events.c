#include "report/views/wait_events.h"

#include "common/locks/functions.h"
#include "common/locks/wait_pass.h"

#include <time.h>

struct wait_event {
    uint64_t start_ns;
    uint64_t unix_ns; /* 0 if unknown */
    uint64_t wait_ns;
    struct wait_key key;
    enum role_evidence evidence;
    uint32_t group;
    struct wait_manner manner;
    struct waker waker;
    bool open;
};

struct longest_waits {
    struct lock_catalog *catalog;
    size_t limit;
    size_t seen;
    VECTOR(struct wait_event) events;
};

static int compare_events(const void *left, const void *right)
{
    const struct wait_event *a = left, *b = right;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->start_ns, b->start_ns) ?:
           COMPARE(a->key.thread, b->key.thread);
}

static void keep_longest(struct longest_waits *longest)
{
    vector_sort(&longest->events, compare_events);
    longest->events.count = MIN(longest->events.count, longest->limit);
}

/* A wait that reaches into --time is shown whole. */
static void on_waits(void *context, const struct seen_waits *waits)
{
    struct longest_waits *longest = context;
    const struct long_wait *wait = waits->single;
    if (!wait || waits->selection != SELECTION_SHOWN)
        return;
    const uint64_t began_ns = waits->input->header->start_unix_ns;
    struct wait_event event = {axis_time_ns(waits->input, wait->start_ns),
                               began_ns ? began_ns + wait->start_ns : 0,
                               wait->times.wait_ns,
                               waits->key,
                               waits->evidence,
                               waits->group,
                               waits->manner,
                               waits->wakers.items->waker,
                               wait->open};
    event.manner.syscall = interner_string(&longest->catalog->strings, event.manner.syscall);
    event.waker.name = interner_string(&longest->catalog->strings, event.waker.name);
    vector_push(&longest->events, event);
    longest->seen++;
    if (longest->events.count / 2 > longest->limit)
        keep_longest(longest);
}

/* In local time, to the millisecond. */
static const char *clock_text(struct arena *arena, uint64_t unix_ns, bool with_date)
{
    struct tm local;
    char before[64], zone[8];
    if (!unix_ns || !localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &local))
        return NULL;
    const unsigned ms = (unsigned)(unix_ns % NS_PER_S / NS_PER_MS);
    strftime(before, sizeof(before), with_date ? "%FT%T" : "%T", &local);
    strftime(zone, sizeof(zone), "%z", &local);
    return with_date ? arena_format(arena, "%s.%03u%.3s:%s", before, ms, zone, zone + 3)
                     : arena_format(arena, "%s.%03u", before, ms);
}

static void add_row(struct document *document, struct lock_catalog *catalog,
                    const struct wait_event *event)
{
    struct arena *arena = &document->arena;
    const struct thread *threads = catalog->profile->threads.items;
    const struct thread *thread = &threads[event->key.thread];
    const struct site_cells site =
        site_cells(document, catalog->profile, site_of_stack(&catalog->sites, event->key.stack));
    TABLE_ADD(
        document->rows, wait_event_row, .time_ns = number_cell(event->start_ns),
        .clock = clock_text(arena, event->unix_ns, true),
        .time_of_day = clock_text(arena, event->unix_ns, false), .pid = nonzero_cell(thread->pid),
        .tid = nonzero_cell(thread->tid), .thread = thread->name,
        .wait_ns = number_cell(event->wait_ns), .reason = wait_reason_name(event->key.reason),
        .meaning = role_cells(event->evidence), .site = site,
        .syscall = *event->manner.syscall ? arena_string(arena, event->manner.syscall) : NULL,
        .group =
            event->group ? arena_string(arena, catalog->groups.items[event->group].name) : NULL,
        .open = flag_cell(event->open),
        .waker = waker_cells(document, catalog, &event->waker).label,
        .waker_tid = nonzero_cell(threads[event->waker.thread].tid),
        .stack = wait_stack_list(document, catalog, event->key.stack, event->manner.kernel_stack),
        .waker_stack = stack_list(document, catalog, event->waker.stack));
}

void wait_events_build(struct document *document, struct lock_catalog *catalog, size_t row_limit)
{
    static const struct column columns[] = {
        DATA_COLUMN(wait_event_row, time_ns, COLUMN_DURATION),
        DATA_COLUMN(wait_event_row, clock, COLUMN_TEXT),
        SCREEN_COLUMN(wait_event_row, time_of_day, "began", COLUMN_TEXT),
        DATA_COLUMN(wait_event_row, pid, COLUMN_ID),
        COLUMN(wait_event_row, tid, "tid", COLUMN_ID),
        COLUMN(wait_event_row, thread, "thread", COLUMN_TEXT),
        COLUMN(wait_event_row, wait_ns, "wait", COLUMN_DURATION),
        COLUMN(wait_event_row, reason, "reason", COLUMN_TEXT),
        ROLE_COLUMNS(wait_event_row),
        SITE_COLUMNS(wait_event_row),
        DATA_COLUMN(wait_event_row, syscall, COLUMN_TEXT),
        DATA_COLUMN(wait_event_row, group, COLUMN_TEXT),
        DATA_COLUMN(wait_event_row, open, COLUMN_FLAG),
        COLUMN(wait_event_row, waker, "woken by", COLUMN_FUNCTION),
        DATA_COLUMN(wait_event_row, waker_tid, COLUMN_ID),
        DATA_COLUMN(wait_event_row, stack, COLUMN_LIST),
        DATA_COLUMN(wait_event_row, waker_stack, COLUMN_LIST),
    };
    DOCUMENT_ROWS(document, columns);
    struct longest_waits longest = {catalog, row_limit};
    wait_pass(catalog, &(struct wait_visitor){.waits = on_waits}, &longest);
    keep_longest(&longest);
    VECTOR_EACH (event, &longest.events)
        add_row(document, catalog, event);
    document->omitted_rows += longest.seen - longest.events.count;
    vector_deinit(&longest.events);
    document_footnote(document, "Waits of 1 ms or more are stored singly. --time FROM..TO lists "
                                "those that reach into it.");
}
