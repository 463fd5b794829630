#include "record/locks/exact/exact.h"

#include "common/base/clock.h"
#include "common/base/id_map.h"
#include "record/locks/exact/exact_launch.h"
#include "record/locks/exact/exact_segment.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXACT_MEASURES (MEASURES_LOCKS | MEASURES_ACQUISITIONS | MEASURES_HOLDS | MEASURES_BLAME)
/* Long enough for a turn of the page to have reached every CPU. */
#define TURN_GRACE_NS (10 * NS_PER_MS)
#define BUSY_TRIES 1000
/* How often to look for threads whose end the kernel's records did not tell. */
#define SWEEP_NS (2 * NS_PER_S)

/* krecord's own view of a slot. */
struct slot_state {
    uint32_t turn;
    uint64_t turned_ns;
    uint64_t calls[COUNTED_FUNCTION_COUNT];
    uint64_t missing_since_ns; /* 0 unless the last sweep did not find the thread */
};

struct exact {
    struct session *session;
    struct ledger *ledger;
    struct exact_options options;
    struct segment segment;
    struct preload preload;
    bool paused;
    uint64_t resumed_ns;
    uint64_t swept_ns;
    uint32_t programs; /* that the target has executed */
    bool folded;
    u64_vector blocked_ns; /* by thread */
    struct slot_state slots[SLOT_LIMIT];
};

struct error *exact_create(struct session *session, const struct exact_options *options,
                           struct exact **created)
{
    struct exact *exact = NEW(struct exact);
    exact->session = session;
    exact->options = *options;
    exact->options.functions &= (UINT64_C(1) << STANDARD_FUNCTION_COUNT) - 1;
    if (options->functions >> CALL_pthread_mutex_lock & 1)
        exact->options.functions |= UINT64_C(1) << CALL_OMP_CRITICAL;
    struct error *error = preload_init(&exact->preload);
    if (!error)
        error = segment_init(&exact->segment);
    if (error) {
        exact_destroy(exact);
        return error;
    }
    exact->segment.header->wanted = exact->options.functions;
    exact->segment.header->time_every_hold = options->time_every_hold;
    *created = exact;
    return NULL;
}

void exact_destroy(struct exact *exact)
{
    if (!exact)
        return;
    segment_deinit(&exact->segment);
    preload_deinit(&exact->preload);
    vector_deinit(&exact->blocked_ns);
    free(exact);
}

struct error *exact_prepare_launch(struct exact *exact, struct launch_plan *plan)
{
    preload_add_to_plan(&exact->preload, plan);
    vector_push(&plan->environment,
                arena_format(&exact->preload.arena, SHARED_VARIABLE "=%d:%" PRIx64,
                             exact->segment.id, exact->segment.cookie));
    return NULL;
}

/* False unless a thread had claimed the slot by then. */
static bool find_owner(const struct exact *exact, size_t index, uint64_t time_ns,
                       struct slot_owner *owner)
{
    const struct slot_owner *shared = &exact->segment.header->owners[index];
    owner->claimed_ns = LOAD_ACQUIRE(shared->claimed_ns);
    if (!owner->claimed_ns)
        return false;
    owner->pid = LOAD(shared->pid);
    owner->tid = LOAD(shared->tid);
    return session_time_ns(exact->session, owner->claimed_ns) <= time_ns;
}

/* Also takes the calls since the last time, which count unless the recording was paused. */
static struct page_reader begin_reading(struct exact *exact, size_t index, struct slot_owner owner)
{
    const uint32_t thread = tracker_thread(session_tracker(exact->session), owner.pid, owner.tid);
    struct page_reader reader = {exact->session, exact->ledger, owner.pid, thread};
    calls_read(&reader, shared_slot_at(exact->segment.header, index),
               exact->paused ? 0 : exact->options.functions, exact->slots[index].calls);
    return reader;
}

static void end_reading(struct exact *exact, const struct page_reader *reader)
{
    if (exact->blocked_ns.count <= reader->thread)
        vector_resize(&exact->blocked_ns, (size_t)reader->thread + 1);
    exact->blocked_ns.items[reader->thread] += reader->blocked_ns;
    exact->folded |= reader->folded;
}

static void read_whole_slot(struct exact *exact, size_t index, struct slot_owner owner,
                            uint64_t end_ns)
{
    const struct shared_slot *slot = shared_slot_at(exact->segment.header, index);
    struct page_reader reader = begin_reading(exact, index, owner);
    page_read(&reader, &slot->pages[!exact->slots[index].turn]);
    page_read(&reader, &slot->pages[exact->slots[index].turn]);
    if (!exact->paused)
        unfinished_read(&reader, slot, exact->resumed_ns, end_ns);
    end_reading(exact, &reader);
}

/* For a thread that is gone. */
static void retire_slot(struct exact *exact, size_t index, struct slot_owner owner, uint64_t end_ns)
{
    read_whole_slot(exact, index, owner, end_ns);
    struct shared_slot *slot = shared_slot_at(exact->segment.header, index);
    page_clear(&slot->pages[0]);
    page_clear(&slot->pages[1]);
    memset(slot, 0, offsetof(struct shared_slot, pages));
    exact->slots[index] = (struct slot_state){0};
    STORE(exact->segment.header->owners[index].claimed_ns, 0);
    STORE_RELEASE(exact->segment.header->owners[index].tid, 0);
}

/* The tracker still has the mappings that the thread's addresses belong to. */
static void on_task_end(void *context, uint32_t pid, uint32_t tid, uint64_t time_ns, bool exec)
{
    struct exact *exact = context;
    exact->programs += exec;
    if (exec && !time_ns) /* during a delay all times are 0, so the new image looks like the old */
        return;
    for (size_t i = 0; i < exact->segment.slot_count; i++) {
        struct slot_owner owner;
        if (LOAD(exact->segment.header->owners[i].pid) == pid &&
            find_owner(exact, i, time_ns, &owner) && (exec || owner.tid == tid))
            retire_slot(exact, i, owner, time_ns);
    }
}

void exact_start(struct exact *exact, struct ledger *ledger, uint32_t more_measures)
{
    exact->ledger = ledger;
    ledger_describe(ledger, LOCK_MODE_EXACT,
                    EXACT_MEASURES | more_measures |
                        (exact->options.time_every_hold ? MEASURES_EVERY_HOLD : 0));
    session_observe_task_ends(exact->session, on_task_end, exact);
    exact->paused = session_paused(exact->session);
    STORE(exact->segment.header->counting, exact->paused ? 0 : exact->options.functions);
    if (exact->preload.obstacle)
        session_note(exact->session, "locks-not-preloaded", "%s", exact->preload.obstacle);
}

static bool seen_idle(const struct shared_slot *slot)
{
    for (size_t i = 0; i < BUSY_TRIES; i++)
        if (!LOAD_ACQUIRE(slot->busy) && !LOAD_ACQUIRE(slot->busy_quickly))
            return true;
    return false;
}

/* The resting page is read once the tracker has caught up with everything in it. */
static void turn_page(struct exact *exact, size_t index, struct slot_owner owner, uint64_t time_ns)
{
    struct slot_state *state = &exact->slots[index];
    struct shared_slot *slot = shared_slot_at(exact->segment.header, index);
    if (state->turned_ns + TURN_GRACE_NS > time_ns || !seen_idle(slot))
        return;
    state->turn = !state->turn;
    struct page_reader reader = begin_reading(exact, index, owner);
    page_read(&reader, &slot->pages[state->turn]);
    end_reading(exact, &reader);
    page_clear(&slot->pages[state->turn]);
    STORE_RELEASE(slot->turn, state->turn);
    state->turned_ns = session_time_ns(exact->session, monotonic_ns());
}

static void sweep_slot(struct exact *exact, size_t index, struct slot_owner owner, uint64_t time_ns)
{
    struct slot_state *state = &exact->slots[index];
    if (syscall(SYS_tgkill, owner.pid, owner.tid, 0) == 0 || errno == EPERM)
        state->missing_since_ns = 0;
    else if (!state->missing_since_ns)
        state->missing_since_ns = time_ns;
    else
        retire_slot(exact, index, owner, state->missing_since_ns);
}

void exact_tick(struct exact *exact, uint64_t time_ns)
{
    const bool sweep = time_ns >= exact->swept_ns + SWEEP_NS;
    if (sweep)
        exact->swept_ns = time_ns;
    for (size_t i = 0; i < exact->segment.slot_count; i++) {
        struct slot_owner owner;
        if (!find_owner(exact, i, time_ns, &owner))
            continue;
        turn_page(exact, i, owner, time_ns);
        if (sweep)
            sweep_slot(exact, i, owner, time_ns);
    }
}

void exact_pause(struct exact *exact, bool paused, uint64_t time_ns)
{
    struct shared_header *header = exact->segment.header;
    if (paused == exact->paused)
        return;
    if (!paused) {
        exact->resumed_ns = time_ns;
        STORE(header->resumed_ns, monotonic_ns());
    }
    STORE_RELEASE(header->counting, paused ? 0 : exact->options.functions);
    for (size_t i = 0; i < exact->segment.slot_count; i++) {
        struct slot_owner owner;
        if (!find_owner(exact, i, time_ns, &owner))
            continue;
        struct page_reader reader = begin_reading(exact, i, owner);
        if (paused)
            unfinished_read(&reader, shared_slot_at(header, i), exact->resumed_ns, time_ns);
        end_reading(exact, &reader);
    }
    exact->paused = paused;
}

static void note_gaps(struct exact *exact)
{
    const struct shared_header *header = exact->segment.header;
    const uint32_t counted = LOAD(header->processes), programs = MAX(exact->programs, 1);
    if (counted < programs && !exact->preload.obstacle)
        session_note(exact->session, counted ? "locks-partly-preloaded" : "locks-not-preloaded",
                     "locks were not counted in %u of the %u programs that ran: exact mode misses "
                     "those that are static or setuid, or start under another user or without "
                     "its environment. --locks=trace sees them",
                     programs - counted, programs);
    if (LOAD(header->foreign_processes))
        session_note(exact->session, "locks-other-namespace",
                     "locks were not counted in %u processes in another pid namespace. "
                     "Use --locks=trace, or run krecord inside the namespace",
                     LOAD(header->foreign_processes));
    if (LOAD(header->threads_without_slot))
        session_note(exact->session, "locks-too-many-threads",
                     "locks were not counted in %u threads, as exact mode follows %u at a time. "
                     "--locks=trace has no such limit",
                     LOAD(header->threads_without_slot), exact->segment.slot_count);
    if (exact->folded)
        session_note(exact->session, "locks-folded",
                     "a thread used more locks at once than exact mode tells apart, so the counts "
                     "of rarely used ones are partly under [other locks]");
}

void exact_finish(struct exact *exact, uint64_t time_ns)
{
    STORE(exact->segment.header->counting, 0);
    for (size_t i = 0; i < exact->segment.slot_count; i++) {
        struct slot_owner owner;
        if (find_owner(exact, i, time_ns, &owner))
            read_whole_slot(exact, i, owner, time_ns);
    }
    note_gaps(exact);
}

bool exact_was_blocked(const struct exact *exact, uint32_t tid, uint64_t time_ns)
{
    struct shared_header *header = exact->segment.header;
    for (size_t i = 0; i < exact->segment.slot_count; i++)
        if (LOAD(header->owners[i].tid) == tid)
            return slot_was_blocked(exact->session, shared_slot_at(header, i), time_ns);
    return false;
}

uint64_t exact_waited_ns(const struct exact *exact, uint32_t thread)
{
    return thread < exact->blocked_ns.count ? exact->blocked_ns.items[thread] : 0;
}
