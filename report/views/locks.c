/* kreport locks: which lock, who waited, how long, and who held it. */
#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"
#include "common/locks/contention.h"
#include "common/locks/functions.h"
#include "report/views/locks_gaps.h"
#include "report/views/locks_rows.h"
#include "report/views/locks_text.h"
#include "report/views/wait_rows.h"

#include <inttypes.h>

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

static const char *copied_text(const struct report *report, const char *text)
{
    return arena_string(&report->document->arena, text);
}

static const struct lock_group *group_of(const struct report *report, uint32_t lock)
{
    return catalog_group_of(&report->contention->catalog, lock);
}

static const char *kind_of(const struct lock_identity *lock)
{
    return lock->is_event ? "event" : lock_kind_name(lock->kind);
}

/* A name also selects the locks inside that global or group, and an address the lock there. */
static bool is_wanted(const struct report *report, uint32_t lock)
{
    const struct lock_identity *identity = identity_of(report, lock);
    const char *wanted = report->only_lock;
    if (!wanted || string_equal(wanted, group_of(report, lock)->name))
        return true;
    if (string_starts_with(wanted, "0x") && identity->address)
        return strtoull(wanted, NULL, 16) == identity->address;
    return string_starts_with(identity->name, wanted) &&
           strchr("+", identity->name[strlen(wanted)]);
}

static const struct table *waiters_table(const struct report *report, const struct lock_cost *lock)
{
    static const struct column columns[] = {
        KEYED_COLUMN(lock_party_row, time_ns, "wait_ns", "wait", COLUMN_DURATION),
        KEYED_COLUMN(lock_party_row, share_pct, "wait_pct", "share", COLUMN_PERCENT),
        COLUMN(lock_party_row, count, "count", COLUMN_COUNT),
        SITE_COLUMNS(lock_party_row),
        DATA_COLUMN(lock_party_row, stack, COLUMN_LIST),
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    for (size_t i = 0; i < lock->waiters.count; i++) {
        const struct site_cost *cost = &lock->waiters.items[i];
        const struct site_cells site =
            site_cells(report->document, report->profile, cost->location);
        TABLE_ADD(table, lock_party_row, .time_ns = number_cell(cost->time_ns),
                  .share_pct = share_cell(cost->time_ns, lock->times.wait_ns),
                  .count = nonzero_cell(cost->count), .site = site,
                  .stack = stack_list(report->document, &report->contention->catalog, cost->stack));
    }
    return table;
}

static const struct table *holders_table(const struct report *report, const struct lock_cost *lock)
{
    static const struct column columns[] = {
        KEYED_COLUMN(lock_party_row, time_ns, "blame_ns", "blame", COLUMN_DURATION),
        KEYED_COLUMN(lock_party_row, share_pct, "blame_pct", "share", COLUMN_PERCENT),
        SITE_COLUMNS(lock_party_row),
        DATA_COLUMN(lock_party_row, stack, COLUMN_LIST),
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    for (size_t i = 0; i < lock->holders.count; i++) {
        const struct site_cost *cost = &lock->holders.items[i];
        const struct site_cells site =
            site_cells(report->document, report->profile, cost->location);
        TABLE_ADD(table, lock_party_row, .time_ns = number_cell(cost->time_ns),
                  .share_pct = share_cell(cost->time_ns, lock->blame_ns), .site = site,
                  .stack = stack_list(report->document, &report->contention->catalog, cost->stack));
    }
    return table;
}

static const struct column lock_columns[] = {
    DATA_COLUMN(lock_row, lock, COLUMN_FUNCTION),
    SCREEN_COLUMN(lock_row, label, "lock", COLUMN_FUNCTION),
    DATA_COLUMN(lock_row, address, COLUMN_ADDRESS),
    COLUMN(lock_row, kind, "kind", COLUMN_TEXT),
    DATA_COLUMN(lock_row, pid, COLUMN_ID),
    COLUMN(lock_row, acquisitions, "acquired", COLUMN_COUNT),
    COLUMN(lock_row, contended, "waits", COLUMN_COUNT),
    COLUMN(lock_row, wait_ns, "wait", COLUMN_DURATION),
    COLUMN(lock_row, wait_pct, "share", COLUMN_PERCENT),
    COLUMN(lock_row, wait_p50_ns, "p50", COLUMN_DURATION),
    COLUMN(lock_row, wait_p99_ns, "p99", COLUMN_DURATION),
    COLUMN(lock_row, wait_max_ns, "longest", COLUMN_DURATION),
    COLUMN(lock_row, hold_ns, "held", COLUMN_DURATION),
    COLUMN(lock_row, hold_at_least_ns, "held ≥", COLUMN_DURATION),
    DATA_COLUMN(lock_row, spin_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_row, runqueue_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_row, blame_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_row, open_waits, COLUMN_COUNT),
    DATA_COLUMN(lock_row, idle, COLUMN_FLAG),
    DATA_COLUMN(lock_row, histogram, COLUMN_TABLE),
    DATA_COLUMN(lock_row, waiters, COLUMN_TABLE),
    DATA_COLUMN(lock_row, holders, COLUMN_TABLE),
    ROLE_COLUMNS(lock_row),
    DATA_COLUMN(lock_row, group, COLUMN_FUNCTION),
    DATA_COLUMN(lock_row, instances, COLUMN_COUNT),
    SCREEN_COLUMN(lock_row, several, "locks", COLUMN_COUNT),
};

/* Its user comes before its address, which is then what a narrow screen loses. */
static const char *label_of(const struct report *report, const struct lock_identity *lock)
{
    const char *user = lock->is_global || !lock->address ? NULL : strchr(lock->name, '(');
    return user ? arena_format(&report->document->arena, "%.*s@0x%" PRIx64, (int)strlen(user) - 2,
                               user + 1, lock->address)
                : copied_text(report, lock->name);
}

static void add_lock_row(const struct report *report, const struct lock_cost *lock, bool is_group)
{
    const struct lock_identity *identity = identity_of(report, lock->lock);
    const struct lock_group *group = group_of(report, lock->lock);
    const char *group_name = copied_text(report, group->name);
    const bool is_one = !is_group || lock->instances == 1;
    TABLE_ADD(report->document->rows, lock_row,
              .lock = is_group ? group_name : copied_text(report, identity->name),
              .label = is_group ? group_name : label_of(report, identity), .group = group_name,
              .meaning = role_cells(group->evidence), .instances = number_cell(lock->instances),
              .several = number_cell(lock->instances > 1 ? lock->instances : NOT_MEASURED),
              .address = nonzero_cell(is_one ? identity->address : 0), .kind = kind_of(identity),
              .pid = nonzero_cell(is_one ? identity->pid : 0),
              .acquisitions = number_cell(lock->acquisitions),
              .contended = number_cell(lock->contended),
              .wait_ns = number_cell(lock->times.wait_ns),
              .wait_pct = lock->idle ? real_cell(NAN)
                                     : share_cell(lock->times.wait_ns, report->contention->wait_ns),
              .wait_p50_ns = number_cell(lock->p50_ns), .wait_p99_ns = number_cell(lock->p99_ns),
              .wait_max_ns = number_cell(lock->longest_ns), .hold_ns = number_cell(lock->hold_ns),
              .hold_at_least_ns = number_cell(lock->hold_at_least_ns),
              .spin_ns = number_cell(lock->times.spin_ns),
              .runqueue_ns = number_cell(lock->times.runqueue_ns),
              .blame_ns = number_cell(lock->blame_ns), .open_waits = number_cell(lock->open_waits),
              .idle = flag_cell(lock->idle),
              .histogram = histogram_table(&report->document->arena, &lock->histogram),
              .waiters = waiters_table(report, lock), .holders = holders_table(report, lock));
}

static bool holds_are_sampled(const struct lock_catalog *catalog)
{
    return catalog->measures & MEASURES_ACQUISITIONS && !(catalog->measures & MEASURES_EVERY_HOLD);
}

/* In text, a quarter of the rows are kept for the idle ones, which come last. */
static void build_ranking(const struct report *report, const struct view_request *request,
                          bool of_groups)
{
    const lock_cost_vector *costs =
        of_groups ? &report->contention->groups : &report->contention->locks;
    struct table *rows = DOCUMENT_ROWS(report->document, lock_columns);
    if (holds_are_sampled(&report->contention->catalog))
        TABLE_COLUMN(rows, lock_row, hold_ns)->heading = "held ≈";
    size_t idle_count = 0;
    VECTOR_EACH (lock, costs)
        idle_count += lock->idle && is_wanted(report, lock->lock);
    const size_t reserved =
        request->format == FORMAT_TEXT ? MIN(idle_count, request->row_limit / 4) : 0;
    VECTOR_EACH (lock, costs) {
        if (!is_wanted(report, lock->lock))
            continue;
        if (rows->row_count < request->row_limit - (lock->idle ? 0 : reserved))
            add_lock_row(report, lock, of_groups);
        else
            report->document->omitted_rows++;
    }
}

static void build_by_lock(const struct report *report, const struct view_request *request)
{
    build_ranking(report, request, false);
}

/* --lock may name one lock of a group. */
static void build_by_group(const struct report *report, const struct view_request *request)
{
    bool names_group = !report->only_lock;
    VECTOR_EACH (cost, &report->contention->groups)
        names_group |= report->only_lock &&
                       string_equal(report->only_lock, group_of(report, cost->lock)->name);
    build_ranking(report, request, names_group);
}

struct lock_function_row {
    const char *function;
    struct number_cell calls;
    struct number_cell waits;
    struct number_cell wait_ns;
    struct flag_cell probed;
};

static void build_by_function(const struct report *report,
                              UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        COLUMN(lock_function_row, function, "function", COLUMN_FUNCTION),
        COLUMN(lock_function_row, calls, "calls", COLUMN_COUNT),
        COLUMN(lock_function_row, waits, "waits", COLUMN_COUNT),
        COLUMN(lock_function_row, wait_ns, "time", COLUMN_DURATION),
        DATA_COLUMN(lock_function_row, probed, COLUMN_FLAG),
    };
    struct table *rows = DOCUMENT_ROWS(report->document, columns);
    VECTOR_EACH (cost, &report->contention->functions) {
        const struct lock_function *function =
            &report->contention->catalog.functions.items[cost->function];
        TABLE_ADD(rows, lock_function_row, .function = copied_text(report, function->name),
                  .calls = number_cell(cost->calls), .waits = number_cell(cost->waits),
                  .wait_ns = number_cell(cost->wait_ns), .probed = flag_cell(function->probed));
    }
}

struct ranked_site {
    struct site_cost cost; /* first, for site_cost_compare() */
    bool probed;
};

struct lock_site_row {
    struct number_cell wait_ns;
    struct number_cell count;
    struct site_cells site;
    const char *lock;
    const char *kind;
    const char *called;
    struct role_cells meaning;
    const char *group;
    const struct table *stack;
};

static void add_site_row(const struct report *report, const struct ranked_site *row)
{
    const struct site_cost *cost = &row->cost;
    struct lock_catalog *catalog = &report->contention->catalog;
    const struct lock_identity *lock = row->probed ? NULL : identity_of(report, cost->group);
    const struct site_cells site = site_cells(report->document, report->profile, cost->location);
    TABLE_ADD(
        report->document->rows, lock_site_row, .wait_ns = number_cell(cost->time_ns),
        .count = nonzero_cell(cost->count), .site = site,
        .lock = lock ? copied_text(report, lock->name) : NULL, .kind = lock ? kind_of(lock) : NULL,
        .meaning =
            lock ? role_cells(group_of(report, cost->group)->evidence) : (struct role_cells){0},
        .group = lock ? copied_text(report, group_of(report, cost->group)->name) : NULL,
        .called = lock ? NULL : copied_text(report, catalog->functions.items[cost->group].name),
        .stack = stack_list(report->document, catalog, cost->stack));
}

/* Contended locks, then the calls of probed functions, then idle ones. */
static void build_by_site(const struct report *report, UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        COLUMN(lock_site_row, wait_ns, "wait", COLUMN_DURATION),
        COLUMN(lock_site_row, count, "count", COLUMN_COUNT),
        SITE_COLUMNS(lock_site_row),
        COLUMN(lock_site_row, lock, "lock", COLUMN_TEXT),
        COLUMN(lock_site_row, kind, "kind", COLUMN_TEXT),
        COLUMN(lock_site_row, called, "called", COLUMN_FUNCTION),
        DATA_COLUMN(lock_site_row, stack, COLUMN_LIST),
        ROLE_COLUMNS(lock_site_row),
        DATA_COLUMN(lock_site_row, group, COLUMN_FUNCTION),
    };
    DOCUMENT_ROWS(report->document, columns);
    VECTOR(struct ranked_site) parts[3] = {0};
    VECTOR_EACH (cost, &report->contention->waiters.sites)
        if (is_wanted(report, cost->group))
            vector_push(
                &parts[catalog_lock_is_ranked(&report->contention->catalog, cost->group) ? 0 : 2],
                (struct ranked_site){*cost, false});
    VECTOR_EACH (cost, &report->contention->probed_calls.sites)
        if (!report->only_lock)
            vector_push(&parts[1], (struct ranked_site){*cost, true});
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        vector_sort(&parts[i], site_cost_compare);
        VECTOR_EACH (row, &parts[i])
            add_site_row(report, row);
        vector_deinit(&parts[i]);
    }
}

struct lock_thread_row {
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    struct number_cell acquisitions;
    struct number_cell contended;
    struct number_cell wait_ns;
    struct real_cell wait_pct;
    struct number_cell idle_ns;
};

static void build_by_thread(const struct report *report, UNUSED const struct view_request *request)
{
    static const struct column columns[] = {
        COLUMN(lock_thread_row, pid, "pid", COLUMN_ID),
        COLUMN(lock_thread_row, tid, "tid", COLUMN_ID),
        COLUMN(lock_thread_row, thread, "thread", COLUMN_TEXT),
        COLUMN(lock_thread_row, acquisitions, "acquired", COLUMN_COUNT),
        COLUMN(lock_thread_row, contended, "waits", COLUMN_COUNT),
        COLUMN(lock_thread_row, wait_ns, "wait", COLUMN_DURATION),
        COLUMN(lock_thread_row, wait_pct, "share", COLUMN_PERCENT),
        COLUMN(lock_thread_row, idle_ns, "idle", COLUMN_DURATION),
    };
    struct table *rows = DOCUMENT_ROWS(report->document, columns);
    VECTOR_EACH (cost, &report->contention->threads) {
        const struct thread *thread = &report->profile->threads.items[cost->thread];
        TABLE_ADD(rows, lock_thread_row, .pid = nonzero_cell(thread->pid),
                  .tid = nonzero_cell(thread->tid), .thread = thread->name,
                  .acquisitions = number_cell(cost->acquisitions),
                  .contended = number_cell(cost->contended), .wait_ns = number_cell(cost->wait_ns),
                  .wait_pct = share_cell(cost->wait_ns, report->contention->wait_ns),
                  .idle_ns = number_cell(cost->idle_ns));
    }
}

/* From the call site outwards. */
static const struct table *frames_table(const struct report *report, uint32_t stack)
{
    static const struct column columns[] = {
        SITE_COLUMNS(deadlock_frame_row),
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    AUTO_VECTOR u32_vector locations = {0};
    locations_to_site(&report->contention->catalog.sites, stack, &locations);
    for (size_t i = locations.count; i-- > 0;) {
        const struct site_cells site =
            site_cells(report->document, report->profile, locations.items[i]);
        TABLE_ADD(table, deadlock_frame_row, .site = site);
    }
    return table;
}

static const struct table *cycle_table(const struct report *report,
                                       const struct deadlock_record *deadlock)
{
    static const struct column columns[] = {
        DATA_COLUMN(deadlock_thread_row, pid, COLUMN_ID),
        DATA_COLUMN(deadlock_thread_row, tid, COLUMN_ID),
        DATA_COLUMN(deadlock_thread_row, thread, COLUMN_TEXT),
        DATA_COLUMN(deadlock_thread_row, waits_for, COLUMN_TEXT),
        DATA_COLUMN(deadlock_thread_row, kind, COLUMN_TEXT),
        DATA_COLUMN(deadlock_thread_row, held_by_tid, COLUMN_ID),
        DATA_COLUMN(deadlock_thread_row, stack, COLUMN_LIST),
        DATA_COLUMN(deadlock_thread_row, frames, COLUMN_TABLE),
    };
    struct table *table = TABLE_CREATE(&report->document->arena, columns);
    const struct thread *threads = report->profile->threads.items;
    for (size_t i = 0; i < deadlock->threads.count; i++) {
        const struct deadlocked_thread *member = &deadlock->threads.items[i];
        const uint32_t holder = deadlock->threads.items[(i + 1) % deadlock->threads.count].thread;
        const struct lock_identity *lock = identity_of(report, member->lock);
        const struct thread *thread = &threads[member->thread];
        TABLE_ADD(table, deadlock_thread_row, .pid = nonzero_cell(thread->pid),
                  .tid = nonzero_cell(thread->tid), .thread = thread->name,
                  .waits_for = copied_text(report, lock->name), .kind = lock_kind_name(lock->kind),
                  .held_by_tid = nonzero_cell(threads[holder].tid),
                  .stack =
                      stack_list(report->document, &report->contention->catalog, member->stack),
                  .frames = frames_table(report, member->stack));
    }
    return table;
}

static const struct column member_columns[] = {
    CAPTURE_COLUMNS(lock_members),
    DATA_COLUMN(lock_members, wait_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_members, idle_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_members, holds_sampled, COLUMN_FLAG),
    DATA_COLUMN(lock_members, deadlocks, COLUMN_TABLE),
    DATA_COLUMN(lock_members, unknown_ns, COLUMN_DURATION),
    DATA_COLUMN(lock_members, hidden_runtime, COLUMN_TEXT),
};

static void set_members(const struct report *report)
{
    static const struct column columns[] = {
        DATA_COLUMN(deadlock_row, time_ns, COLUMN_DURATION),
        DATA_COLUMN(deadlock_row, threads, COLUMN_TABLE),
    };
    const struct contention *contention = report->contention;
    struct document *document = report->document;
    struct table *deadlocks = TABLE_CREATE(&document->arena, columns);
    VECTOR_EACH (deadlock, &contention->deadlocks)
        TABLE_ADD(deadlocks, deadlock_row, .time_ns = number_cell(deadlock->time_ns),
                  .threads = cycle_table(report, deadlock));
    struct lock_members *members = DOCUMENT_MEMBERS(document, lock_members, member_columns);
    members->capture = describe_capture(document, &contention->catalog);
    members->wait_ns = number_cell(contention->wait_ns);
    members->idle_ns = number_cell(contention->idle_ns);
    members->unknown_ns = number_cell(contention->unknown_ns);
    if (contention->catalog.hidden_runtime)
        members->hidden_runtime = copied_text(report, contention->catalog.hidden_runtime);
    members->holds_sampled = flag_cell(holds_are_sampled(&contention->catalog));
    members->deadlocks = deadlocks;
}

static const char *all_clear(const struct lock_catalog *catalog)
{
    if (profile_note(catalog->profile, "children-left-out"))
        return "Child processes were left out, and the rest waited for no lock";
    return catalog->mode == LOCK_MODE_EXACT ? "No lock contention in the counted functions"
                                            : "No lock contention";
}

/* It claims no contention only if every wait for a lock was seen and understood. */
static const char *title_of(const struct report *report)
{
    const struct contention *contention = report->contention;
    const char *hidden = contention->catalog.hidden_runtime;
    const uint64_t contended_ns = contention->wait_ns - contention->unknown_ns;
    AUTO_BUFFER struct buffer title = {0};
    if (hidden)
        buffer_printf(&title, "%s's own locks were not measured. ", hidden);
    if (contended_ns || (hidden && !contention->unknown_ns))
        buffer_printf(&title, "Threads waited %s for %slocks", format_duration(contended_ns).text,
                      hidden ? "other " : "");
    if (contention->unknown_ns)
        buffer_printf(&title, "%s %s for what may be locks%s",
                      contended_ns ? ", and" : "Threads waited",
                      format_duration(contention->unknown_ns).text, contended_ns ? "," : "");
    const uint64_t run_ns = (uint64_t)fmin(recorded_ns(contention->catalog.query, true), 0x1p63);
    return arena_format(&report->document->arena, "%s in %s (%s mode)",
                        title.size ? buffer_string(&title) : all_clear(&contention->catalog),
                        format_duration(run_ns).text, lock_mode_name(contention->catalog.mode));
}

static struct error *check_selection(const struct report *report, const char *by)
{
    const struct contention *contention = report->contention;
    if (!report->only_lock)
        return !contention->locks.count && !contention->functions.count &&
                       filter_narrows(contention->catalog.query)
                   ? filter_explain_empty(contention->catalog.query, "locks")
                   : NULL;
    if (!string_equal(by, "lock") && !string_equal(by, "group") && !string_equal(by, "site"))
        return error_usage("--lock goes with --by lock, group or site, not with --by %s", by);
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
                     {"group", build_by_group},
                     {"function", build_by_function},
                     {"site", build_by_site},
                     {"thread", build_by_thread}};
    const struct locks_options *options = request->options;
    AUTO_CONTENTION struct contention contention;
    TRY(contention_init(&contention, request->query));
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
     "show only this lock or group, by name or address, in full"},
    {0},
};

const struct view locks_view = {
    .name = "locks",
    .summary = "locks by the time they cost, with waiters, holders and deadlocks",
    .by = "lock|group|function|site|thread",
    .text_by = "group",
    .text_rows = 20,
    .options = option_specs,
    .options_size = sizeof(struct locks_options),
    .build = build,
    .print = locks_print,
};
