#include "common/locks/wait_pass.h"

#include "common/profile/passes.h"

struct pass {
    const struct lock_catalog *catalog;
    const struct wait_visitor *visitor;
    void *context;
    const struct input *input;
    double share;
};

static uint32_t stack_of(const struct pass *pass, uint32_t id)
{
    return id ? input_stack(pass->input, id) : STACK_EMPTY;
}

static bool is_selected(const struct pass *pass, uint32_t thread)
{
    return filter_thread(pass->catalog->query, thread);
}

/* Where on the time axis --time lets something begin. */
static uint64_t cut_start_ns(const struct pass *pass, uint64_t start_ns)
{
    const struct time_window window = input_window(&pass->catalog->query->filter, pass->input);
    return axis_time_ns(pass->input, MAX(start_ns, window.from_ns));
}

/* Takes it with the file's key and times. */
static void visit_waits(const struct pass *pass, struct seen_waits seen)
{
    if (!pass->visitor->waits)
        return;
    struct wait_key *key = &seen.key;
    key->reason = key->reason < WAIT_REASON_COUNT ? key->reason : WAIT_OTHER;
    key->lock = catalog_lock(pass->catalog, pass->input, key->lock);
    key->function = catalog_function(pass->catalog, pass->input, key->function);
    key->thread = input_thread(pass->input, key->thread);
    key->stack = stack_of(pass, key->stack);
    seen.contends =
        key->reason == WAIT_LOCK && !lock_is_idle(&pass->catalog->locks.items[key->lock]);
    seen.input = pass->input;
    seen.share = pass->share;
    seen.selection = is_selected(pass, key->thread) ? filter_stack(pass->catalog->query, key->stack)
                                                    : SELECTION_OUT;

    struct wait_times *times = &seen.times;
    times->wait_ns = share_of(times->wait_ns, pass->share);
    times->spin_ns = MIN(share_of(times->spin_ns, pass->share), times->wait_ns);
    times->runqueue_ns =
        MIN(share_of(times->runqueue_ns, pass->share), times->wait_ns - times->spin_ns);
    seen.longest_ns = MIN(seen.longest_ns, times->wait_ns);
    pass->visitor->waits(pass->context, &seen);
}

static void visit_blame(const struct pass *pass, struct blame_tally blame)
{
    blame.lock = catalog_lock(pass->catalog, pass->input, blame.lock);
    blame.thread = input_thread(pass->input, blame.thread);
    blame.stack = stack_of(pass, blame.stack);
    blame.blame_ns = share_of(blame.blame_ns, pass->share);
    if (pass->visitor->blame && blame.blame_ns &&
        (!blame.thread || is_selected(pass, blame.thread)))
        pass->visitor->blame(pass->context, &blame);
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

static void on_interval(void *context, const struct input *input, const void *record)
{
    const struct wait_interval_record *interval = record;
    struct pass *pass = context;
    pass->input = input;
    const struct query *query = pass->catalog->query;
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
    const struct query *query = pass->catalog->query;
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
                                               wait->wakes.items[i].blame_ns});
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

void wait_pass(const struct lock_catalog *catalog, const struct wait_visitor *visitor,
               void *context)
{
    static const struct record_handler handlers[] = {
        {&wait_interval_schema, on_interval},
        {&long_waits_schema, on_long_waits},
        {&deadlock_schema, on_deadlock},
    };
    struct pass pass = {catalog, visitor, context};
    profile_each_record(catalog->profile, handlers, ARRAY_COUNT(handlers), &pass);
}
