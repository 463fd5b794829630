#include "record/runtime/injection.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/runtime/channel_memory.h"
#include "record/runtime/code_log.h"
#include "record/runtime/gaps.h"
#include "record/runtime/handover.h"
#include "record/runtime/library.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough for a turn of the page to have reached every CPU. */
#define TURN_GRACE_NS (10 * NS_PER_MS)
#define BUSY_TRIES 1000
/* How often to look for threads whose end the kernel's records did not tell. */
#define SWEEP_NS (2 * NS_PER_S)

/* krecord's own view of a slot. */
struct slot_state {
    uint32_t turn;
    uint64_t turned_ns;
    uint64_t missing_since_ns; /* 0 unless the last sweep did not find the thread */
};

struct injection {
    struct session *session;
    const struct injection_client *client;
    void *context;
    struct injected_library library;
    struct channel_memory memory;
    struct code_log_reader codes;
    int handover_fd; /* or -1 */
    uint64_t swept_ns;
    uint32_t programs; /* that the target has executed */
    uint32_t programs_at_sweep;
    uint32_t started_programs; /* of those, the ones that have had time to load the library */
    struct slot_state slots[SLOT_LIMIT];
};

struct error *injection_create(struct session *session, const struct injection_client *client,
                               void *context, struct injection **created)
{
    struct injection *injection = NEW(struct injection);
    injection->session = session;
    injection->client = client;
    injection->context = context;
    injection->handover_fd = -1;
    struct error *error = injected_library_init(&injection->library, client);
    if (!error)
        error = channel_memory_init(&injection->memory, client);
    if (error) {
        injection_destroy(injection);
        return error;
    }
    injection->codes = (struct code_log_reader){session, &injection->memory};
    injection->memory.header->wants_python = session_target(session)->reads_runtimes;
    *created = injection;
    return NULL;
}

void injection_destroy(struct injection *injection)
{
    if (!injection)
        return;
    close_variable(&injection->handover_fd);
    code_log_reader_deinit(&injection->codes);
    channel_memory_deinit(&injection->memory);
    injected_library_deinit(&injection->library);
    free(injection);
}

struct channel_header *injection_header(const struct injection *injection)
{
    return injection->memory.header;
}

void *injection_spare(const struct injection *injection, size_t index)
{
    const struct channel_memory *memory = &injection->memory;
    return index < memory->slot_count * memory->layout->spares_per_slot
               ? channel_memory_slot(memory, memory->slot_count + index)
               : NULL;
}

void injection_clear_spare(struct injection *injection, size_t index)
{
    const size_t size = injection->memory.layout->slot_bytes;
    if (madvise(injection_spare(injection, index), size, MADV_REMOVE) != 0)
        memset(injection_spare(injection, index), 0, size);
}

uint32_t injection_stack(struct injection *injection, uint32_t pid, const uint64_t *words,
                         size_t count, bool is_whole)
{
    return code_log_stack(&injection->codes, pid, words, count, is_whole);
}

void injection_prepare_launch(struct injection *injection, struct launch_plan *plan)
{
    injected_library_add_to_plan(&injection->library, plan);
    vector_push(&plan->environment, injection->memory.variable);
}

/* False unless a thread had claimed the slot by then. */
static bool find_owner(const struct injection *injection, size_t index, uint64_t time_ns,
                       struct slot_owner *owner)
{
    const struct slot_owner *shared = &injection->memory.header->owners[index];
    owner->claimed_ns = LOAD_ACQUIRE(shared->claimed_ns);
    if (!owner->claimed_ns)
        return false;
    owner->pid = LOAD(shared->pid);
    owner->tid = LOAD(shared->tid);
    return session_time_ns(injection->session, owner->claimed_ns) <= time_ns;
}

static struct injected_thread thread_at(struct injection *injection, size_t index,
                                        struct slot_owner owner)
{
    return (struct injected_thread){
        index, channel_memory_slot(&injection->memory, index), owner.pid,
        tracker_thread(session_tracker(injection->session), owner.pid, owner.tid), injection};
}

static void read_whole_slot(void *context, const struct injected_thread *thread, uint64_t end_ns)
{
    const struct injection *injection = context;
    const uint32_t turn = injection->slots[thread->index].turn;
    for (size_t page = 0; page < 2 && injection->client->read_page; page++)
        injection->client->read_page(injection->context, thread, page ? turn : !turn);
    if (injection->client->end_thread)
        injection->client->end_thread(injection->context, thread, end_ns);
}

/* For a thread that is gone. */
static void retire_slot(struct injection *injection, size_t index, struct slot_owner owner,
                        uint64_t end_ns)
{
    const struct injected_thread thread = thread_at(injection, index, owner);
    read_whole_slot(injection, &thread, end_ns);
    for (size_t page = 0; page < 2 && injection->client->clear_page; page++)
        injection->client->clear_page(thread.slot, page);
    if (injection->client->clear_slot)
        injection->client->clear_slot(injection->context, &thread);
    memset(thread.slot, 0, offsetof(struct channel_slot, stack_keys));
    injection->slots[index] = (struct slot_state){0};
    STORE(injection->memory.header->owners[index].claimed_ns, 0);
    STORE_RELEASE(injection->memory.header->owners[index].tid, 0);
}

/* The tracker still has the mappings that the thread's addresses belong to. */
static void on_task_end(void *context, uint32_t pid, uint32_t tid, uint64_t time_ns, bool exec)
{
    struct injection *injection = context;
    injection->programs += exec;
    if (exec && !time_ns) /* during a delay all times are 0, so the new image looks like the old */
        return;
    for (size_t i = 0; i < injection->memory.slot_count; i++) {
        struct slot_owner owner;
        if (LOAD(injection->memory.header->owners[i].pid) == pid &&
            find_owner(injection, i, time_ns, &owner) && (exec || owner.tid == tid))
            retire_slot(injection, i, owner, time_ns);
    }
}

static void on_request(void *context)
{
    const struct injection *injection = context;
    handover_serve(injection->handover_fd, &injection->memory);
}

void injection_start(struct injection *injection)
{
    injection->handover_fd = handover_listen(&injection->memory);
    if (injection->handover_fd >= 0)
        session_watch(injection->session, injection->handover_fd, on_request, injection);
    session_observe_task_ends(injection->session, on_task_end, injection);
    STORE(injection->memory.header->recording, !session_paused(injection->session));
    if (injection->library.obstacle)
        gaps_note_obstacle(injection->session, injection->client, injection->library.obstacle);
}

static bool seen_idle(const struct channel_slot *slot)
{
    for (size_t i = 0; i < BUSY_TRIES; i++)
        if (!LOAD_ACQUIRE(slot->busy) && !LOAD_ACQUIRE(slot->busy_quickly))
            return true;
    return false;
}

/* The resting page is read once the tracker has caught up with everything in it. */
static void turn_page(struct injection *injection, size_t index, struct slot_owner owner,
                      uint64_t time_ns)
{
    struct slot_state *state = &injection->slots[index];
    if (!injection->client->read_page || state->turned_ns + TURN_GRACE_NS > time_ns ||
        !seen_idle(channel_memory_slot(&injection->memory, index)))
        return;
    const struct injected_thread thread = thread_at(injection, index, owner);
    state->turn = !state->turn;
    injection->client->read_page(injection->context, &thread, state->turn);
    injection->client->clear_page(thread.slot, state->turn);
    STORE_RELEASE(thread.slot->turn, state->turn);
    state->turned_ns = session_time_ns(injection->session, monotonic_ns());
}

static void sweep_slot(struct injection *injection, size_t index, struct slot_owner owner,
                       uint64_t time_ns)
{
    struct slot_state *state = &injection->slots[index];
    if (syscall(SYS_tgkill, owner.pid, owner.tid, 0) == 0 || errno == EPERM)
        state->missing_since_ns = 0;
    else if (!state->missing_since_ns)
        state->missing_since_ns = time_ns;
    else
        retire_slot(injection, index, owner, state->missing_since_ns);
}

void injection_tick(struct injection *injection, uint64_t time_ns)
{
    const bool sweep = time_ns >= injection->swept_ns + SWEEP_NS;
    if (sweep) {
        injection->swept_ns = time_ns;
        injection->started_programs = injection->programs_at_sweep;
        injection->programs_at_sweep = injection->programs;
    }
    for (size_t i = 0; i < injection->memory.slot_count; i++) {
        struct slot_owner owner;
        if (!find_owner(injection, i, time_ns, &owner))
            continue;
        turn_page(injection, i, owner, time_ns);
        if (sweep)
            sweep_slot(injection, i, owner, time_ns);
    }
}

void injection_pause(struct injection *injection, bool paused)
{
    if (!paused)
        STORE(injection->memory.header->resumed_ns, monotonic_ns());
    STORE_RELEASE(injection->memory.header->recording, !paused);
}

static void visit_threads(struct injection *injection, injected_thread_visitor *visit,
                          void *context, uint64_t time_ns)
{
    for (size_t i = 0; i < injection->memory.slot_count; i++) {
        struct slot_owner owner;
        if (!find_owner(injection, i, time_ns, &owner))
            continue;
        const struct injected_thread thread = thread_at(injection, i, owner);
        visit(context, &thread, time_ns);
    }
}

void injection_each_thread(struct injection *injection, injected_thread_visitor *visit,
                           uint64_t time_ns)
{
    visit_threads(injection, visit, injection->context, time_ns);
}

static void note_gaps(const struct injection *injection, uint32_t programs)
{
    if (!injection->library.obstacle)
        gaps_note_programs(injection->session, injection->client, &injection->memory, programs);
    gaps_note_threads(injection->session, injection->client, &injection->memory);
}

void injection_end_segment(struct injection *injection, uint64_t time_ns)
{
    STORE(injection->memory.header->resumed_ns, monotonic_ns());
    injection_tick(injection, time_ns);
    if (injection->started_programs)
        note_gaps(injection, injection->started_programs);
}

void injection_finish(struct injection *injection, uint64_t time_ns)
{
    close_variable(&injection->handover_fd); /* the loop has ended, so nobody would answer */
    STORE(injection->memory.header->recording, 0);
    visit_threads(injection, read_whole_slot, injection, time_ns);
    note_gaps(injection, injection->programs);
}

const struct channel_slot *injection_find_slot(const struct injection *injection, uint32_t tid)
{
    for (size_t i = 0; i < injection->memory.slot_count; i++)
        if (LOAD(injection->memory.header->owners[i].tid) == tid)
            return channel_memory_slot(&injection->memory, i);
    return NULL;
}
