#include "common/ledger/ledger.h"

#include "common/base/text.h"
#include "common/ledger/ledger_rows.h"

#define INTERVAL_NS (500 * NS_PER_MS)
#define LONG_WAIT_NS NS_PER_MS
/* These are stored singly whatever the budget: a thread cannot have many. */
#define VERY_LONG_WAIT_NS (250 * NS_PER_MS)
#define WAKE_LIMIT 8

/* Together these keep the output under 1 MB a second before compression. */
#define LONG_WAITS_PER_SECOND 3000
#define LONG_WAIT_BURST 8192
#define ROWS_PER_SECOND 6000
#define ROW_BURST 16384
#define LEAST_ROWS 128 /* of an interval, so that a spent budget leaves the main call paths */
/* An interval ends early when it holds this many rows, locks or long waits. */
#define PENDING_LIMIT 32768

struct ledger {
    struct writer *writer;
    struct lock_capture_record capture;
    bool capture_changed;
    struct interner functions;
    VECTOR(struct lock_function_record) function_records;
    struct wait_observer observer;
    struct lock_table locks;
    struct row_table rows;
    VECTOR(struct long_wait) long_waits;
    struct arena wakes;
    struct interner string_numbers;
    VECTOR(char *) strings; /* of manners and wakers, each once */
    struct id_map span_by_thread;
    struct id_map has_hidden_locks; /* by pid */
    struct allowance row_budget, long_wait_budget;
    uint64_t from_ns; /* of the pending interval */
    uint64_t now_ns;  /* the latest time heard of */
};

struct ledger *ledger_create(struct writer *writer, struct tracker *tracker)
{
    struct ledger *ledger = NEW(struct ledger);
    ledger->writer = writer;
    ledger->capture.long_wait_ns = LONG_WAIT_NS;
    ledger->row_budget.left = ROW_BURST;
    ledger->long_wait_budget.left = LONG_WAIT_BURST;
    lock_table_init(&ledger->locks, writer, tracker);
    return ledger;
}

static void forget_strings(struct ledger *ledger)
{
    VECTOR_EACH (string, &ledger->strings)
        free(*string);
    vector_deinit(&ledger->strings);
    interner_deinit(&ledger->string_numbers);
    ledger->string_numbers = (struct interner){0};
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    interner_deinit(&ledger->functions);
    vector_deinit(&ledger->function_records);
    lock_table_deinit(&ledger->locks);
    row_table_deinit(&ledger->rows);
    vector_deinit(&ledger->long_waits);
    arena_deinit(&ledger->wakes);
    forget_strings(ledger);
    id_map_deinit(&ledger->span_by_thread);
    id_map_deinit(&ledger->has_hidden_locks);
    free(ledger);
}

void ledger_describe(struct ledger *ledger, enum lock_mode mode, uint32_t measures)
{
    ledger->capture.mode = mode;
    ledger->capture.measures = measures;
    writer_add(ledger->writer, &lock_capture_schema, &ledger->capture);
}

void ledger_add_lost(struct ledger *ledger, uint64_t events)
{
    ledger->capture.lost_events += events;
    ledger->capture_changed |= events > 0;
}

uint32_t ledger_function(struct ledger *ledger, const char *name, bool probed)
{
    const size_t known = ledger->functions.keys.count;
    const uint32_t id = interner_add(&ledger->functions, name, strlen(name));
    if (id > known) {
        vector_push(
            &ledger->function_records,
            (struct lock_function_record){id, interner_key(&ledger->functions, id), probed});
        writer_add(ledger->writer, &lock_function_schema, vector_last(&ledger->function_records));
    }
    return id;
}

/* Called before anything is added, as a flush renumbers the locks. */
static void make_room(struct ledger *ledger)
{
    if (ledger->rows.rows.count >= PENDING_LIMIT || ledger->long_waits.count >= PENDING_LIMIT ||
        ledger->rows.spans.count >= PENDING_LIMIT ||
        ledger->locks.locks.count - ledger->locks.first_candidate >= PENDING_LIMIT)
        ledger_flush(ledger, ledger->now_ns);
}

static struct wait_key key_of(struct ledger *ledger, const struct ledger_wait *wait)
{
    make_room(ledger);
    const uint32_t lock = lock_table_find(&ledger->locks, wait->lock, wait->stack);
    ledger->locks.locks.items[lock].wait_ns += wait->times.wait_ns;
    return (struct wait_key){wait->reason, lock, wait->function, wait->thread, wait->stack};
}

/* A copy that lasts until the next flush, and is the same for equal strings. NULL if empty. */
static const char *keep_string(struct ledger *ledger, const char *string)
{
    if (!string || !*string)
        return NULL;
    const uint32_t number = interner_add(&ledger->string_numbers, string, strlen(string));
    if (number > ledger->strings.count)
        vector_push(&ledger->strings, string_format("%s", string));
    return ledger->strings.items[number - 1];
}

static struct wait_manner keep_manner(struct ledger *ledger, struct wait_manner manner)
{
    manner.syscall = keep_string(ledger, manner.syscall);
    return manner;
}

static struct waker keep_waker(struct ledger *ledger, struct waker waker)
{
    waker.name = keep_string(ledger, waker.name);
    return waker;
}

/* `waiter` has the lock, and the thread and stack that waited. */
static void add_blame(struct ledger *ledger, struct wait_key waiter, uint32_t holder_stack,
                      uint64_t blame_ns)
{
    const struct row_key key = {
        ROW_BLAME,
        {.lock = waiter.lock, .thread = waiter.thread, .stack = waiter.stack},
        .holder_stack = holder_stack};
    if (waiter.lock && blame_ns)
        row_table_add(&ledger->rows, key, 0, (struct wait_times){blame_ns});
}

static struct row *add_to_tally(struct ledger *ledger, struct wait_key of,
                                const struct ledger_wait *sum, uint64_t count)
{
    const struct row_key key = {ROW_WAIT, of, .manner = keep_manner(ledger, sum->manner)};
    struct row *row = row_table_add(&ledger->rows, key, count, sum->times);
    if (sum->waker.kind != WAKER_UNKNOWN)
        shares_add(&row->wakers,
                   (struct waker_share){keep_waker(ledger, sum->waker), count, sum->times.wait_ns});
    return row;
}

static bool goes_singly(struct ledger *ledger, const struct ledger_wait *wait)
{
    if (wait->open || wait->times.wait_ns >= VERY_LONG_WAIT_NS)
        return true;
    if (wait->times.wait_ns < LONG_WAIT_NS || !ledger->long_wait_budget.left)
        return false;
    ledger->long_wait_budget.left--;
    return true;
}

static void show_waits(const struct ledger *ledger, const struct ledger_wait *wait, uint64_t count,
                       uint64_t longest_ns)
{
    if (!wait->open && ledger->observer.observe)
        ledger->observer.observe(ledger->observer.context, wait, count, longest_ns);
}

void ledger_add_wait(struct ledger *ledger, const struct ledger_wait *wait)
{
    const struct wait_key key = key_of(ledger, wait);
    size_t summed_wakes = wait->wake_count;
    show_waits(ledger, wait, 1, wait->times.wait_ns);
    if (goes_singly(ledger, wait)) {
        const size_t kept = MIN(wait->wake_count, WAKE_LIMIT);
        summed_wakes -= kept;
        const struct wake *wakes =
            kept ? arena_copy(&ledger->wakes, wait->wakes + summed_wakes, kept * sizeof(*wakes))
                 : NULL;
        vector_push(&ledger->long_waits, (struct long_wait){key,
                                                            wait->start_ns,
                                                            wait->times,
                                                            wait->open,
                                                            {wakes, kept},
                                                            keep_manner(ledger, wait->manner),
                                                            keep_waker(ledger, wait->waker)});
    } else {
        struct row *row = add_to_tally(ledger, key, wait, 1);
        row->longest_ns = MAX(row->longest_ns, wait->times.wait_ns);
        row_add_to_bucket(&ledger->rows, row, wait_bucket(wait->times.wait_ns), 1);
    }
    for (size_t i = 0; i < summed_wakes; i++)
        add_blame(ledger, key, wait->wakes[i].stack, wait->wakes[i].blame_ns);
}

void ledger_add_waits(struct ledger *ledger, const struct ledger_wait *sum, uint64_t count,
                      uint64_t longest_ns, const uint64_t *buckets)
{
    struct row *row = add_to_tally(ledger, key_of(ledger, sum), sum, count);
    row->longest_ns = MAX(row->longest_ns, longest_ns);
    show_waits(ledger, sum, count, longest_ns);
    for (uint32_t bucket = 0; buckets && bucket < WAIT_BUCKET_COUNT; bucket++)
        if (buckets[bucket])
            row_add_to_bucket(&ledger->rows, row, bucket, buckets[bucket]);
}

void ledger_add_blame(struct ledger *ledger, const struct ledger_blame *blame)
{
    make_room(ledger);
    const uint32_t index = lock_table_find(&ledger->locks, blame->lock, blame->waiter_stack);
    /* The waits behind the blame may not end until a later interval. */
    ledger->locks.locks.items[index].wait_ns += blame->blame_ns;
    const struct wait_key waiter = {
        .lock = index, .thread = blame->waiting_thread, .stack = blame->waiter_stack};
    add_blame(ledger, waiter, blame->holder_stack, blame->blame_ns);
}

void ledger_add_use(struct ledger *ledger, struct lock_ref lock, uint32_t thread, uint32_t stack,
                    uint64_t acquisitions, uint64_t hold_ns)
{
    make_room(ledger);
    const uint32_t index = lock_table_find(&ledger->locks, lock, stack);
    ledger->locks.locks.items[index].acquisitions += acquisitions;
    if (index)
        row_table_add(&ledger->rows, (struct row_key){ROW_USE, {.lock = index, .thread = thread}},
                      acquisitions, (struct wait_times){hold_ns});
}

void ledger_add_calls(struct ledger *ledger, struct call_tally calls)
{
    make_room(ledger);
    const bool untimed = calls.time_ns == NOT_MEASURED;
    const struct row_key key = {
        ROW_CALL, {.function = calls.function, .thread = calls.thread, .stack = calls.stack}};
    const struct wait_times times = {untimed ? 0 : calls.time_ns};
    row_table_add(&ledger->rows, key, calls.calls, times)->untimed |= untimed;
}

void ledger_add_span(struct ledger *ledger, const struct thread_span *span)
{
    make_room(ledger);
    const uint32_t number = id_map_get(&ledger->span_by_thread, span->thread);
    struct thread_span *last = number ? &ledger->rows.spans.items[number - 1] : NULL;
    if (!last || last->to_ns != span->from_ns) {
        vector_push(&ledger->rows.spans, *span);
        id_map_set(&ledger->span_by_thread, span->thread, (uint32_t)ledger->rows.spans.count);
        return;
    }
    last->to_ns = span->to_ns;
    last->running_ns += span->running_ns;
    last->switches += span->switches;
    last->preemptions += span->preemptions;
    last->migrations += span->migrations;
    last->ended = span->ended;
}

void ledger_add_hidden_locks(struct ledger *ledger, uint32_t pid, const char *runtime)
{
    if (id_map_get(&ledger->has_hidden_locks, pid))
        return;
    id_map_set(&ledger->has_hidden_locks, pid, 1);
    writer_add(ledger->writer, &hidden_locks_schema, &(struct hidden_locks_record){pid, runtime});
}

void ledger_add_deadlock(struct ledger *ledger, uint64_t time_ns,
                         const struct ledger_deadlocked *threads, size_t count)
{
    AUTO_VECTOR VECTOR(struct deadlocked_thread) cycle = {0};
    for (size_t i = 0; i < count; i++) {
        const uint32_t lock =
            lock_table_find(&ledger->locks, threads[i].waits_for, threads[i].stack);
        vector_push(&cycle, (struct deadlocked_thread){threads[i].thread,
                                                       lock_table_id(&ledger->locks, lock),
                                                       threads[i].stack});
    }
    writer_add(ledger->writer, &deadlock_schema,
               &(struct deadlock_record){time_ns, LIST_OF(cycle)});
}

static void write_long_waits(struct ledger *ledger)
{
    struct lock_table *locks = &ledger->locks;
    VECTOR_EACH (wait, &ledger->long_waits)
        wait->key.lock = lock_table_id(locks, lock_table_fold(locks, wait->key.lock));
    if (ledger->long_waits.count)
        writer_add(ledger->writer, &long_waits_schema,
                   &(struct long_waits_record){LIST_OF(ledger->long_waits)});
    ledger->long_waits.count = 0;
    arena_reset(&ledger->wakes);
}

void ledger_flush(struct ledger *ledger, uint64_t time_ns)
{
    ledger->now_ns = MAX(ledger->now_ns, time_ns);
    lock_table_admit(&ledger->locks, ledger->now_ns);
    write_long_waits(ledger);

    struct allowance *budget = &ledger->row_budget;
    allowance_refill(budget, ledger->now_ns, ROWS_PER_SECOND, ROW_BURST);
    const size_t written =
        row_table_write(&ledger->rows, &ledger->locks, MAX(budget->left, LEAST_ROWS),
                        ledger->from_ns, ledger->now_ns);
    budget->left -= MIN(budget->left, written);
    lock_table_forget(&ledger->locks);
    id_map_clear(&ledger->span_by_thread);
    forget_strings(ledger);
    ledger->from_ns = ledger->now_ns;

    if (ledger->capture_changed)
        writer_add(ledger->writer, &lock_capture_schema, &ledger->capture);
    ledger->capture_changed = false;
}

void ledger_tick(struct ledger *ledger, uint64_t time_ns)
{
    ledger->now_ns = MAX(ledger->now_ns, time_ns);
    allowance_refill(&ledger->long_wait_budget, ledger->now_ns, LONG_WAITS_PER_SECOND,
                     LONG_WAIT_BURST);
    if (ledger->now_ns - ledger->from_ns >= INTERVAL_NS)
        ledger_flush(ledger, time_ns);
}

void ledger_begin_segment(struct ledger *ledger)
{
    lock_table_restart(&ledger->locks);
    id_map_clear(&ledger->has_hidden_locks);
    ledger->capture.lost_events = 0;
    writer_add(ledger->writer, &lock_capture_schema, &ledger->capture);
    VECTOR_EACH (function, &ledger->function_records)
        writer_add(ledger->writer, &lock_function_schema, function);
}

void ledger_observe(struct ledger *ledger, struct wait_observer observer)
{
    ledger->observer = observer;
}
