#include "common/locks/wait_pass.h"

#include "common/locks/wakers.h"
#include "common/profile/passes.h"

struct pass {
    const struct lock_catalog *catalog;
    const struct wait_visitor *visitor;
    void *context;
    const struct query *query;
    const struct input *input;
    double share;
    waker_shares wakers;
};

static uint32_t stack_of(const struct pass *pass, uint32_t id)
{
    return id ? input_stack(pass->input, id) : STACK_EMPTY;
}

static bool is_selected(const struct pass *pass, uint32_t thread)
{
    return filter_thread(pass->query, thread);
}

/* Where on the time axis --time lets something begin. */
static uint64_t cut_start_ns(const struct pass *pass, uint64_t start_ns)
{
    const struct time_window window = input_window(&pass->query->filter, pass->input);
    return axis_time_ns(pass->input, MAX(start_ns, window.from_ns));
}

/* Takes it with the profile's ids, and as cut by --time. */
static void give_blame(const struct pass *pass, struct blame_tally blame)
{
    if (pass->visitor->blame && blame.blame_ns &&
        (!blame.thread || is_selected(pass, blame.thread)))
        pass->visitor->blame(pass->context, &blame);
}

/* Where the recorder saw no holder, whoever ends the wait has held it up. */
static void blame_wakers(const struct pass *pass, const struct seen_waits *seen)
{
    const struct lock_identity *lock = &pass->catalog->locks.items[seen->key.lock];
    const bool is_blamed =
        lock->kind == LOCK_COND ? pass->catalog->measures & MEASURES_SIGNAL_BLAME : !lock->is_event;
    if (is_blamed || !seen->contends || !seen->times.wait_ns)
        return;
    const double asleep = 1 - (double)seen->times.runqueue_ns / (double)seen->times.wait_ns;
    VECTOR_EACH (part, &seen->wakers)
        if (part->waker.kind == WAKER_THREAD)
            give_blame(pass,
                       (struct blame_tally){seen->key.lock, seen->key.thread, part->waker.stack,
                                            share_of(part->wait_ns, asleep), seen->key.stack});
}

static void add_verdict(const struct pass *pass, struct seen_waits *seen)
{
    const struct habit_verdict verdict = catalog_verdict(pass->catalog, &seen->key);
    seen->evidence = verdict.evidence;
    seen->role = evidence_role(verdict.evidence);
    seen->group = verdict.group;
    seen->contends = verdict.group && role_is_ranked(seen->role);
}

static void add_manner_and_wakers(struct pass *pass, struct seen_waits *seen)
{
    struct wait_manner *manner = &seen->manner;
    *manner = seen->single ? seen->single->manner : seen->tally->manner;
    manner->entry = manner->entry < WAIT_ENTRY_COUNT ? manner->entry : ENTRY_UNKNOWN;
    manner->timeout = manner->timeout < WAIT_TIMEOUT_COUNT ? manner->timeout : TIMEOUT_UNKNOWN;
    manner->kernel_stack = stack_of(pass, manner->kernel_stack);
    if (seen->single)
        wakers_of_single(&pass->wakers, pass->input, seen->single);
    else
        wakers_of_tally(&pass->wakers, pass->input, seen->tally);
    VECTOR_EACH (part, &pass->wakers) {
        part->count = seen->single ? 1 : share_of(part->count, pass->share);
        part->wait_ns = share_of(part->wait_ns, pass->share);
    }
    seen->wakers = (typeof(seen->wakers))LIST_OF(pass->wakers);
}

/* Takes it with the file's key and times. */
static void visit_waits(struct pass *pass, struct seen_waits seen)
{
    if (!pass->visitor->waits)
        return;
    struct wait_key *key = &seen.key;
    key->reason = key->reason < WAIT_REASON_COUNT ? key->reason : WAIT_OTHER;
    key->lock = catalog_lock(pass->catalog, pass->input, key->lock);
    key->function = catalog_function(pass->catalog, pass->input, key->function);
    key->thread = input_thread(pass->input, key->thread);
    key->stack = stack_of(pass, key->stack);
    add_manner_and_wakers(pass, &seen);
    add_verdict(pass, &seen);
    seen.input = pass->input;
    seen.share = pass->share;
    seen.selection =
        is_selected(pass, key->thread) ? filter_stack(pass->query, key->stack) : SELECTION_OUT;

    struct wait_times *times = &seen.times;
    times->wait_ns = share_of(times->wait_ns, pass->share);
    times->spin_ns = MIN(share_of(times->spin_ns, pass->share), times->wait_ns);
    times->runqueue_ns =
        MIN(share_of(times->runqueue_ns, pass->share), times->wait_ns - times->spin_ns);
    seen.longest_ns = MIN(seen.longest_ns, times->wait_ns);
    pass->visitor->waits(pass->context, &seen);
    if (pass->visitor->blame)
        blame_wakers(pass, &seen);
}

static void visit_blame(const struct pass *pass, struct blame_tally blame)
{
    if (!pass->visitor->blame)
        return;
    struct wait_key key = {.lock = catalog_lock(pass->catalog, pass->input, blame.lock),
                           .stack = stack_of(pass, blame.waiter_stack)};
    key.reason = pass->catalog->locks.items[key.lock].kind == LOCK_COND ? WAIT_COND : WAIT_LOCK;
    if (key.stack)
        catalog_verdict(pass->catalog, &key);
    give_blame(pass, (struct blame_tally){key.lock, input_thread(pass->input, blame.thread),
                                          stack_of(pass, blame.stack),
                                          share_of(blame.blame_ns, pass->share), key.stack});
}

static void visit_use(const struct pass *pass, struct use_tally use)
{
    use.lock = catalog_lock(pass->catalog, pass->input, use.lock);
    use.thread = input_thread(pass->input, use.thread);
    use.acquisitions = share_of(use.acquisitions, pass->share);
    use.hold_ns = share_of(use.hold_ns, pass->share);
    if (pass->visitor->use && is_selected(pass, use.thread))
        pass->visitor->use(pass->context, &use);
}

static void visit_calls(const struct pass *pass, struct call_tally calls)
{
    calls.function = catalog_function(pass->catalog, pass->input, calls.function);
    calls.thread = input_thread(pass->input, calls.thread);
    calls.stack = stack_of(pass, calls.stack);
    calls.calls = share_of(calls.calls, pass->share);
    if (calls.time_ns != NOT_MEASURED)
        calls.time_ns = share_of(calls.time_ns, pass->share);
    if (pass->visitor->calls && is_selected(pass, calls.thread))
        pass->visitor->calls(pass->context, &calls);
}

static void visit_span(const struct pass *pass, struct thread_span span)
{
    const struct query *query = pass->query;
    const double share = filter_share(query, pass->input, span.from_ns, span.to_ns);
    span.thread = input_thread(pass->input, span.thread);
    if (share <= 0 || !is_selected(pass, span.thread))
        return;
    const uint64_t length_ns = filter_overlap_ns(query, pass->input, span.from_ns, span.to_ns);
    const uint64_t from_ns = cut_start_ns(pass, span.from_ns), to_ns = from_ns + length_ns;
    pass->visitor->span(
        pass->context,
        &(struct thread_span){span.thread, from_ns, to_ns, share_of(span.running_ns, share),
                              share_of(span.switches, share), share_of(span.preemptions, share),
                              share_of(span.migrations, share),
                              span.began && from_ns == axis_time_ns(pass->input, span.from_ns),
                              span.ended && to_ns == axis_time_ns(pass->input, span.to_ns)});
}

static void on_interval(void *context, const struct input *input, const void *record)
{
    const struct wait_interval_record *interval = record;
    struct pass *pass = context;
    pass->input = input;
    const struct query *query = pass->query;
    for (size_t i = 0; pass->visitor->span && i < interval->spans.count; i++)
        visit_span(pass, interval->spans.items[i]);
    pass->share = filter_share(query, pass->input, interval->from_ns, interval->to_ns);
    if (pass->share <= 0)
        return;
    for (size_t i = 0; i < interval->waits.count; i++) {
        const struct wait_tally *tally = &interval->waits.items[i];
        visit_waits(pass, (struct seen_waits){.key = tally->key,
                                              .count = share_of(tally->count, pass->share),
                                              .times = tally->times,
                                              .longest_ns = tally->longest_ns,
                                              .start_ns = cut_start_ns(pass, interval->from_ns),
                                              .span_ns = filter_overlap_ns(
                                                  query, input, interval->from_ns, interval->to_ns),
                                              .tally = tally});
    }
    for (size_t i = 0; i < interval->blames.count; i++)
        visit_blame(pass, interval->blames.items[i]);
    for (size_t i = 0; i < interval->uses.count; i++)
        visit_use(pass, interval->uses.items[i]);
    for (size_t i = 0; i < interval->calls.count; i++)
        visit_calls(pass, interval->calls.items[i]);
}

static void visit_long_wait(struct pass *pass, const struct long_wait *wait)
{
    const struct query *query = pass->query;
    pass->share =
        filter_share(query, pass->input, wait->start_ns, wait->start_ns + wait->times.wait_ns);
    if (pass->share <= 0)
        return;
    visit_waits(pass, (struct seen_waits){.key = wait->key,
                                          .count = 1,
                                          .times = wait->times,
                                          .longest_ns = wait->times.wait_ns,
                                          .start_ns = cut_start_ns(pass, wait->start_ns),
                                          .span_ns = share_of(wait->times.wait_ns, pass->share),
                                          .single = wait});
    for (size_t i = 0; i < wait->wakes.count; i++)
        visit_blame(pass, (struct blame_tally){wait->key.lock, wait->key.thread,
                                               wait->wakes.items[i].stack,
                                               wait->wakes.items[i].blame_ns, wait->key.stack});
}

static void on_long_waits(void *context, const struct input *input, const void *record)
{
    const struct long_waits_record *batch = record;
    struct pass *pass = context;
    pass->input = input;
    for (size_t i = 0; i < batch->waits.count; i++)
        visit_long_wait(pass, &batch->waits.items[i]);
}

/* A cycle is shown whole if any of its threads is selected. */
static void on_deadlock(void *context, const struct input *input, const void *record)
{
    const struct deadlock_record *deadlock = record;
    struct pass *pass = context;
    pass->input = input;
    AUTO_VECTOR VECTOR(struct deadlocked_thread) threads = {0};
    bool selected = false;
    for (size_t i = 0; i < deadlock->threads.count; i++) {
        const struct deadlocked_thread *stored = &deadlock->threads.items[i];
        vector_push(&threads, (struct deadlocked_thread){
                                  input_thread(input, stored->thread),
                                  catalog_lock(pass->catalog, input, stored->lock),
                                  stack_of(pass, stored->stack),
                              });
        selected |= is_selected(pass, vector_last(&threads)->thread);
    }
    if (selected && pass->visitor->deadlock)
        pass->visitor->deadlock(
            pass->context,
            &(struct deadlock_record){axis_time_ns(input, deadlock->time_ns), LIST_OF(threads)});
}

static void run(struct pass pass)
{
    static const struct record_handler handlers[] = {
        {&wait_interval_schema, on_interval},
        {&long_waits_schema, on_long_waits},
        {&deadlock_schema, on_deadlock},
    };
    profile_each_record(pass.catalog->profile, handlers, ARRAY_COUNT(handlers), &pass);
    vector_deinit(&pass.wakers);
}

void wait_pass(const struct lock_catalog *catalog, const struct wait_visitor *visitor,
               void *context)
{
    run((struct pass){catalog, visitor, context, catalog->query});
}

void wait_pass_unfiltered(const struct lock_catalog *catalog, const struct wait_visitor *visitor,
                          void *context)
{
    struct query unfiltered = *catalog->query;
    unfiltered.filter = (struct sample_filter){0};
    run((struct pass){catalog, visitor, context, &unfiltered});
}
