/* kreport locks: which lock, who waited, how long, and who held it. */
#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"
#include "common/locks/contention.h"
#include "common/locks/functions.h"
#include "report/views/locks_gaps.h"
#include "report/views/locks_text.h"
#include "report/views/wait_rows.h"

struct locks_options {
    const char *lock;
};

struct report {
    struct document *document;
    struct contention *contention;
    const struct profile *profile;
    const char *only_lock; /* or NULL */
};

static const struct lock_identity *identity_of(const struct report *report, uint32_t lock)
{
    return &report->contention->catalog.locks.items[lock];
}

static struct value copied_text(const struct report *report, const char *text)
{
    return value_text(arena_string(&report->document->arena, text));
}

/* A name also selects the locks inside that global, and an address the lock there. */
static bool is_wanted(const struct report *report, uint32_t lock)
{
    const struct lock_identity *identity = identity_of(report, lock);
    const char *wanted = report->only_lock;
    if (!wanted)
        return true;
    if (string_starts_with(wanted, "0x") && identity->address)
        return strtoull(wanted, NULL, 16) == identity->address;
    return string_starts_with(identity->name, wanted) &&
           strchr("+", identity->name[strlen(wanted)]);
}

/* By powers of two, from the shortest wait to the longest. */
static struct value histogram_value(const struct report *report, const struct histogram *histogram)
{
    static const struct column columns[] = {{"from_ns", NULL, COLUMN_DURATION},
                                            {"to_ns", NULL, COLUMN_DURATION},
                                            {"count", NULL, COLUMN_COUNT},
                                            {"wait_ns", NULL, COLUMN_DURATION}};
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    const struct histogram_bucket *next = histogram->buckets.items;
    size_t left = histogram->buckets.count;
    for (uint32_t first = left ? next->bucket / 4 * 4 : 0; left; first += 4) {
        double count = 0, total_ns = 0;
        for (; left && next->bucket < first + 4; left--, next++) {
            count += next->count;
            total_ns += next->total_ns;
        }
        TABLE_ROW(table, value_number(wait_bucket_start_ns(first)),
                  value_number(wait_bucket_start_ns(first + 4)),
                  value_number((uint64_t)MIN(count + 0.5, 0x1p63)),
                  value_number((uint64_t)MIN(total_ns, 0x1p63)));
    }
    return value_table(table);
}

static struct value waiters_value(const struct report *report, const struct lock_cost *lock)
{
    static const struct column columns[] = {
        {"wait_ns", "wait", COLUMN_DURATION}, {"wait_pct", "share", COLUMN_PERCENT},
        {"count", "count", COLUMN_COUNT},     SITE_COLUMNS,
        {"stack", NULL, COLUMN_LIST},
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    for (size_t i = 0; i < lock->waiters.count; i++) {
        const struct site_cost *cost = &lock->waiters.items[i];
        const struct site_values site =
            site_values(report->document, report->profile, cost->location);
        TABLE_ROW(table, value_number(cost->time_ns),
                  share_value(cost->time_ns, lock->times.wait_ns), value_nonzero(cost->count),
                  SITE_VALUES(site),
                  stack_value(report->document, &report->contention->catalog, cost->stack));
    }
    return value_table(table);
}

static struct value holders_value(const struct report *report, const struct lock_cost *lock)
{
    static const struct column columns[] = {
        {"blame_ns", "blame", COLUMN_DURATION},
        {"blame_pct", "share", COLUMN_PERCENT},
        SITE_COLUMNS,
        {"stack", NULL, COLUMN_LIST},
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    for (size_t i = 0; i < lock->holders.count; i++) {
        const struct site_cost *cost = &lock->holders.items[i];
        const struct site_values site =
            site_values(report->document, report->profile, cost->location);
        TABLE_ROW(table, value_number(cost->time_ns), share_value(cost->time_ns, lock->blame_ns),
                  SITE_VALUES(site),
                  stack_value(report->document, &report->contention->catalog, cost->stack));
    }
    return value_table(table);
}

static const struct column lock_columns[] = {
    {"lock", "lock", COLUMN_FUNCTION},
    {"address", NULL, COLUMN_ADDRESS},
    {"kind", "kind", COLUMN_TEXT},
    {"pid", NULL, COLUMN_ID},
    {"acquisitions", "acquired", COLUMN_COUNT},
    {"contended", "waits", COLUMN_COUNT},
    {"wait_ns", "wait", COLUMN_DURATION},
    {"wait_pct", "share", COLUMN_PERCENT},
    {"wait_p50_ns", "p50", COLUMN_DURATION},
    {"wait_p99_ns", "p99", COLUMN_DURATION},
    {"wait_max_ns", "longest", COLUMN_DURATION},
    {"hold_ns", "held", COLUMN_DURATION},
    {"hold_at_least_ns", "held ≥", COLUMN_DURATION},
    {"spin_ns", NULL, COLUMN_DURATION},
    {"runqueue_ns", NULL, COLUMN_DURATION},
    {"blame_ns", NULL, COLUMN_DURATION},
    {"open_waits", NULL, COLUMN_COUNT},
    {"idle", NULL, COLUMN_FLAG},
    {"histogram", NULL, COLUMN_TABLE},
    {"waiters", NULL, COLUMN_TABLE},
    {"holders", NULL, COLUMN_TABLE},
};

static void add_lock_row(const struct report *report, const struct lock_cost *lock)
{
    const struct lock_identity *identity = identity_of(report, lock->lock);
    TABLE_ROW(
        report->document->rows, copied_text(report, identity->name),
        value_nonzero(identity->address), value_text(lock_kind_name(identity->kind)),
        value_nonzero(identity->pid), value_number(lock->acquisitions),
        value_number(lock->contended), value_number(lock->times.wait_ns),
        lock->idle ? VALUE_NULL : share_value(lock->times.wait_ns, report->contention->wait_ns),
        value_number(lock->p50_ns), value_number(lock->p99_ns), value_number(lock->longest_ns),
        value_number(lock->hold_ns), value_number(lock->hold_at_least_ns),
        value_number(lock->times.spin_ns), value_number(lock->times.runqueue_ns),
        value_number(lock->blame_ns), value_number(lock->open_waits), value_flag(lock->idle),
        histogram_value(report, &lock->histogram), waiters_value(report, lock),
        holders_value(report, lock));
}

static bool holds_are_sampled(const struct lock_catalog *catalog)
{
    return catalog->measures & MEASURES_ACQUISITIONS && !(catalog->measures & MEASURES_EVERY_HOLD);
}

/* In text, a quarter of the rows are kept for the idle ones, which come last. */
static void build_by_lock(const struct report *report, const struct view_request *request)
{
    struct table *rows = DOCUMENT_ROWS(report->document, lock_columns);
    if (holds_are_sampled(&report->contention->catalog))
        table_column(rows, "hold_ns")->heading = "held ≈";
    size_t idle_count = 0;
    VECTOR_EACH (lock, &report->contention->locks)
        idle_count += lock->idle && is_wanted(report, lock->lock);
    const size_t reserved =
        request->format == FORMAT_TEXT ? MIN(idle_count, request->row_limit / 4) : 0;
    VECTOR_EACH (lock, &report->contention->locks) {
        if (!is_wanted(report, lock->lock))
            continue;
        if (rows->row_count < request->row_limit - (lock->idle ? 0 : reserved))
            add_lock_row(report, lock);
        else
            report->document->omitted_rows++;
    }
}

static void build_by_function(const struct report *report,
                              UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        {"function", "function", COLUMN_FUNCTION},
        {"calls", "calls", COLUMN_COUNT},
        {"waits", "waits", COLUMN_COUNT},
        {"wait_ns", "time", COLUMN_DURATION},
        {"probed", NULL, COLUMN_FLAG},
    };
    struct table *rows = DOCUMENT_ROWS(report->document, columns);
    VECTOR_EACH (cost, &report->contention->functions) {
        const struct lock_function *function =
            &report->contention->catalog.functions.items[cost->function];
        TABLE_ROW(rows, copied_text(report, function->name), value_number(cost->calls),
                  value_number(cost->waits), value_number(cost->wait_ns),
                  value_flag(function->probed));
    }
}

struct site_row {
    struct site_cost cost; /* first, for site_cost_compare() */
    bool probed;
};

static void add_site_row(const struct report *report, const struct site_row *row)
{
    const struct site_cost *cost = &row->cost;
    struct lock_catalog *catalog = &report->contention->catalog;
    const struct lock_identity *lock = row->probed ? NULL : identity_of(report, cost->group);
    const struct site_values site = site_values(report->document, report->profile, cost->location);
    TABLE_ROW(report->document->rows, value_number(cost->time_ns), value_nonzero(cost->count),
              SITE_VALUES(site), lock ? copied_text(report, lock->name) : VALUE_NULL,
              value_text(lock ? lock_kind_name(lock->kind) : NULL),
              lock ? VALUE_NULL : copied_text(report, catalog->functions.items[cost->group].name),
              stack_value(report->document, catalog, cost->stack));
}

/* Contended locks, then the calls of probed functions, then idle ones. */
static void build_by_site(const struct report *report, UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        {"wait_ns", "wait", COLUMN_DURATION},
        {"count", "count", COLUMN_COUNT},
        SITE_COLUMNS,
        {"lock", "lock", COLUMN_TEXT},
        {"kind", "kind", COLUMN_TEXT},
        {"called", "called", COLUMN_FUNCTION},
        {"stack", NULL, COLUMN_LIST},
    };
    DOCUMENT_ROWS(report->document, columns);
    VECTOR(struct site_row) parts[3] = {0};
    VECTOR_EACH (cost, &report->contention->waiters.sites)
        if (is_wanted(report, cost->group))
            vector_push(&parts[lock_is_idle(identity_of(report, cost->group)) ? 2 : 0],
                        (struct site_row){*cost, false});
    VECTOR_EACH (cost, &report->contention->probed_calls.sites)
        if (!report->only_lock)
            vector_push(&parts[1], (struct site_row){*cost, true});
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        vector_sort(&parts[i], site_cost_compare);
        VECTOR_EACH (row, &parts[i])
            add_site_row(report, row);
        vector_deinit(&parts[i]);
    }
}

static void build_by_thread(const struct report *report, UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        {"pid", "pid", COLUMN_ID},
        {"tid", "tid", COLUMN_ID},
        {"thread", "thread", COLUMN_TEXT},
        {"acquisitions", "acquired", COLUMN_COUNT},
        {"contended", "waits", COLUMN_COUNT},
        {"wait_ns", "wait", COLUMN_DURATION},
        {"wait_pct", "share", COLUMN_PERCENT},
        {"idle_ns", "idle", COLUMN_DURATION},
    };
    struct table *rows = DOCUMENT_ROWS(report->document, columns);
    VECTOR_EACH (cost, &report->contention->threads) {
        const struct thread *thread = &report->profile->threads.items[cost->thread];
        TABLE_ROW(rows, value_nonzero(thread->pid), value_nonzero(thread->tid),
                  value_text(thread->name), value_number(cost->acquisitions),
                  value_number(cost->contended), value_number(cost->wait_ns),
                  share_value(cost->wait_ns, report->contention->wait_ns),
                  value_number(cost->idle_ns));
    }
}

/* From the call site outwards. */
static struct value frames_value(const struct report *report, uint32_t stack)
{
    static const struct column columns[] = {SITE_COLUMNS};
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    AUTO_VECTOR u32_vector locations = {0};
    locations_to_site(&report->contention->catalog, stack, &locations);
    for (size_t i = locations.count; i-- > 0;) {
        const struct site_values site =
            site_values(report->document, report->profile, locations.items[i]);
        TABLE_ROW(table, SITE_VALUES(site));
    }
    return value_table(table);
}

static struct value cycle_value(const struct report *report, const struct deadlock_record *deadlock)
{
    static const struct column columns[] = {
        {"pid", NULL, COLUMN_ID},      {"tid", NULL, COLUMN_ID},
        {"thread", NULL, COLUMN_TEXT}, {"waits_for", NULL, COLUMN_TEXT},
        {"kind", NULL, COLUMN_TEXT},   {"held_by_tid", NULL, COLUMN_ID},
        {"stack", NULL, COLUMN_LIST},  {"frames", NULL, COLUMN_TABLE},
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    const struct thread *threads = report->profile->threads.items;
    for (size_t i = 0; i < deadlock->threads.count; i++) {
        const struct deadlocked_thread *member = &deadlock->threads.items[i];
        const uint32_t holder = deadlock->threads.items[(i + 1) % deadlock->threads.count].thread;
        const struct lock_identity *lock = identity_of(report, member->lock);
        const struct thread *thread = &threads[member->thread];
        TABLE_ROW(table, value_nonzero(thread->pid), value_nonzero(thread->tid),
                  value_text(thread->name), copied_text(report, lock->name),
                  value_text(lock_kind_name(lock->kind)), value_nonzero(threads[holder].tid),
                  stack_value(report->document, &report->contention->catalog, member->stack),
                  frames_value(report, member->stack));
    }
    return value_table(table);
}

static void set_members(const struct report *report)
{
    static const struct column columns[] = {{"time_ns", NULL, COLUMN_DURATION},
                                            {"threads", NULL, COLUMN_TABLE}};
    const struct contention *contention = report->contention;
    struct document *document = report->document;
    struct table *deadlocks = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (deadlock, &contention->deadlocks)
        TABLE_ROW(deadlocks, value_number(deadlock->time_ns), cycle_value(report, deadlock));
    describe_capture(document, &contention->catalog);
    document_set(document, "wait_ns", COLUMN_DURATION, value_number(contention->wait_ns));
    document_set(document, "idle_ns", COLUMN_DURATION, value_number(contention->idle_ns));
    document_set(document, "holds_sampled", COLUMN_FLAG,
                 value_flag(holds_are_sampled(&contention->catalog)));
    document_set(document, "deadlocks", COLUMN_TABLE, value_table(deadlocks));
}

/* Of the input that recorded for longest, leaving out its pauses. */
static uint64_t recorded_ns(const struct profile *profile)
{
    uint64_t longest_ns = 0;
    VECTOR_EACH (input, &profile->inputs)
        longest_ns =
            MAX(longest_ns, input->duration_ns - MIN(input->duration_ns, input->status->paused_ns));
    return longest_ns;
}

static const char *title_of(const struct report *report)
{
    const struct contention *contention = report->contention;
    const char *mode = lock_mode_name(contention->catalog.mode);
    const struct short_text duration = format_duration(recorded_ns(report->profile));
    if (!contention->wait_ns)
        return arena_format(&report->document->arena, "No lock contention in %s (%s mode)",
                            duration.text, mode);
    return arena_format(&report->document->arena, "Threads waited %s for locks in %s (%s mode)",
                        format_duration(contention->wait_ns).text, duration.text, mode);
}

static struct error *check_selection(const struct report *report, const char *by)
{
    const struct contention *contention = report->contention;
    if (!report->only_lock)
        return !contention->locks.count && !contention->functions.count &&
                       filter_narrows(report->profile)
                   ? filter_explain_empty(report->profile, "locks")
                   : NULL;
    if (!string_equal(by, "lock") && !string_equal(by, "site"))
        return error_usage("--lock goes with --by lock or --by site, not with --by %s", by);
    struct suggestion suggestion = {.word = report->only_lock};
    VECTOR_EACH (lock, &contention->locks) {
        if (is_wanted(report, lock->lock))
            return NULL;
        suggestion_offer(&suggestion, identity_of(report, lock->lock)->name);
    }
    struct error *error = error_failed("no recorded lock is called '%s'", report->only_lock);
    return suggestion.best ? error_remedy(error, "Did you mean '%s'?", suggestion.best)
                           : error_remedy(error, "'kreport locks' lists them");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    static const struct {
        const char *by;
        void (*build)(const struct report *report, const struct view_request *request);
    } groupings[] = {{"lock", build_by_lock},
                     {"function", build_by_function},
                     {"site", build_by_site},
                     {"thread", build_by_thread}};
    const struct locks_options *options = request->options;
    AUTO_CONTENTION struct contention contention;
    TRY(contention_init(&contention, request->profile));
    const struct report report = {document, &contention, request->profile, options->lock};
    TRY(check_selection(&report, request->by));
    document->title = title_of(&report);
    set_members(&report);
    explain_lock_gaps(document, &contention);
    for (size_t i = 0; i < ARRAY_COUNT(groupings); i++)
        if (string_equal(groupings[i].by, request->by))
            groupings[i].build(&report, request);
    return NULL;
}

static const struct option_spec option_specs[] = {
    {"lock", 0, OPTION_STRING, offsetof(struct locks_options, lock), "NAME",
     "show only this lock, by name or address, in full"},
    {0},
};

const struct view locks_view = {
    .name = "locks",
    .summary = "locks by the time they cost, with waiters, holders and deadlocks",
    .by = "lock|function|site|thread",
    .text_rows = 20,
    .options = option_specs,
    .options_size = sizeof(struct locks_options),
    .build = build,
    .print = locks_print,
};
