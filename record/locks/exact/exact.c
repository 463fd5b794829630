#include "record/locks/exact/exact.h"

#include "record/locks/exact/pages.h"
#include "record/runtime/injection.h"
#include "record/runtime/library.h"

#define EXACT_MEASURES                                                          \
    (MEASURES_LOCKS | MEASURES_ACQUISITIONS | MEASURES_HOLDS | MEASURES_BLAME | \
     MEASURES_SIGNAL_BLAME | MEASURES_WAKERS | MEASURES_TIMEOUTS | MEASURES_LOCK_LIVES)

struct exact {
    struct session *session;
    struct ledger *ledger;
    struct exact_options options;
    struct injection *injection;
    struct shared_header *header;
    struct signallers signallers;
    bool paused;
    uint64_t resumed_ns;
    bool folded;
    u64_vector blocked_ns;                                   /* by thread */
    uint64_t seen_calls[SLOT_LIMIT][COUNTED_FUNCTION_COUNT]; /* by slot */
};

/* Also takes the calls since the last time, which count unless the recording was paused. */
static struct page_reader begin_reading(struct exact *exact, const struct injected_thread *thread)
{
    struct page_reader reader = {exact->session, exact->ledger, thread, &exact->signallers};
    calls_read(&reader, exact->paused ? 0 : exact->options.functions,
               exact->seen_calls[thread->index]);
    return reader;
}

static void end_reading(struct exact *exact, const struct page_reader *reader)
{
    const uint32_t thread = reader->owner->thread;
    if (exact->blocked_ns.count <= thread)
        vector_resize(&exact->blocked_ns, (size_t)thread + 1);
    exact->blocked_ns.items[thread] += reader->blocked_ns;
    exact->folded |= reader->folded;
}

static void read_page(void *context, const struct injected_thread *thread, size_t page)
{
    struct page_reader reader = begin_reading(context, thread);
    page_read(&reader, &((const struct shared_slot *)thread->slot)->pages[page]);
    end_reading(context, &reader);
}

static void clear_page(struct channel_slot *slot, size_t page)
{
    page_clear(&((struct shared_slot *)slot)->pages[page]);
}

/* For the end of a thread, and of a stretch between pauses. */
static void read_unfinished(void *context, const struct injected_thread *thread, uint64_t time_ns)
{
    struct exact *exact = context;
    struct page_reader reader = begin_reading(exact, thread);
    if (!exact->paused)
        unfinished_read(&reader, exact->resumed_ns, time_ns);
    end_reading(exact, &reader);
}

static void clear_slot(void *context, const struct injected_thread *thread)
{
    struct exact *exact = context;
    struct shared_slot *slot = (struct shared_slot *)thread->slot;
    slot->open.start_ns = 0;
    slot->hold_count = 0;
    memset(slot->calls, 0, sizeof(slot->calls));
    memset(exact->seen_calls[thread->index], 0, sizeof(exact->seen_calls[0]));
}

static const struct injection_client locks_client = {
    .name = "locks",
    .layout = LOCKS_LAYOUT,
    .counted = "locks",
    .mode = "exact mode",
    .alternative = "--locks=trace",
    .read_page = read_page,
    .clear_page = clear_page,
    .end_thread = read_unfinished,
    .clear_slot = clear_slot,
};

struct error *exact_check(void)
{
    CLEANUP(injected_library_deinit) struct injected_library library;
    return injected_library_init(&library, &locks_client);
}

struct error *exact_create(struct session *session, const struct exact_options *options,
                           struct exact **created)
{
    AUTO_FREE struct exact *exact = NEW(struct exact);
    exact->session = session;
    exact->options = *options;
    exact->options.functions &= (UINT64_C(1) << STANDARD_FUNCTION_COUNT) - 1;
    if (options->functions >> CALL_pthread_mutex_lock & 1)
        exact->options.functions |= UINT64_C(1) << CALL_OMP_CRITICAL;
    TRY(injection_create(session, &locks_client, exact, &exact->injection));
    exact->signallers = (struct signallers){session, exact->injection};
    exact->header = (struct shared_header *)injection_header(exact->injection);
    exact->header->wanted = exact->options.functions;
    exact->header->time_every_hold = options->time_every_hold;
    *created = TAKE(exact);
    return NULL;
}

void exact_destroy(struct exact *exact)
{
    if (!exact)
        return;
    STORE(exact->header->counting, 0);
    STORE(exact->header->wanted, 0);
    injection_destroy(exact->injection);
    signallers_deinit(&exact->signallers);
    vector_deinit(&exact->blocked_ns);
    free(exact);
}

void exact_prepare_launch(struct exact *exact, struct launch_plan *plan)
{
    injection_prepare_launch(exact->injection, plan);
}

static void on_birth(void *context, const struct task_change *born, UNUSED uint64_t time_ns)
{
    signallers_on_birth(&((struct exact *)context)->signallers, born->pid, born->tid);
}

static void on_task_end(void *context, uint32_t pid, uint32_t tid, UNUSED uint64_t time_ns,
                        bool exec)
{
    if (!exec)
        signallers_on_exit(&((struct exact *)context)->signallers, pid, tid);
}

void exact_start(struct exact *exact, struct ledger *ledger, uint32_t more_measures)
{
    exact->ledger = ledger;
    ledger_describe(ledger, LOCK_MODE_EXACT,
                    EXACT_MEASURES | more_measures |
                        (exact->options.time_every_hold ? MEASURES_EVERY_HOLD : 0));
    exact->paused = session_paused(exact->session);
    STORE(exact->header->counting, exact->paused ? 0 : exact->options.functions);
    injection_start(exact->injection);
    session_observe_task_births(exact->session, on_birth, exact);
    session_observe_task_ends(exact->session, on_task_end, exact);
}

void exact_tick(struct exact *exact, uint64_t time_ns)
{
    injection_tick(exact->injection, time_ns);
}

void exact_pause(struct exact *exact, bool paused, uint64_t time_ns)
{
    if (paused == exact->paused)
        return;
    injection_pause(exact->injection, paused);
    STORE_RELEASE(exact->header->counting, paused ? 0 : exact->options.functions);
    injection_each_thread(exact->injection, read_unfinished, time_ns);
    exact->paused = paused;
    if (!paused)
        exact->resumed_ns = time_ns;
}

static void note_folding(const struct exact *exact)
{
    if (exact->folded)
        session_note(exact->session, "locks-folded",
                     "a thread used more locks at once than exact mode tells apart, so the counts "
                     "of rarely used ones are partly under [other locks]");
}

void exact_end_segment(struct exact *exact, uint64_t time_ns)
{
    injection_end_segment(exact->injection, time_ns);
    injection_each_thread(exact->injection, read_unfinished, time_ns);
    exact->resumed_ns = time_ns;
    note_folding(exact);
}

void exact_begin_segment(struct exact *exact)
{
    exact->folded = false;
    vector_deinit(&exact->blocked_ns);
    signallers_deinit(&exact->signallers);
    exact->signallers = (struct signallers){exact->session, exact->injection};
}

void exact_finish(struct exact *exact, uint64_t time_ns)
{
    STORE(exact->header->counting, 0);
    injection_finish(exact->injection, time_ns);
    note_folding(exact);
}

bool exact_was_blocked(const struct exact *exact, uint32_t tid, uint64_t time_ns)
{
    const struct channel_slot *slot = injection_find_slot(exact->injection, tid);
    return slot && slot_was_blocked(exact->session, (const struct shared_slot *)slot, time_ns);
}

uint64_t exact_waited_ns(const struct exact *exact, uint32_t thread)
{
    return thread < exact->blocked_ns.count ? exact->blocked_ns.items[thread] : 0;
}
