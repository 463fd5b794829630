#include "record/counters/threads.h"

#include "record/counters/group.h"

#define BUSY_THREAD_NS (3 * NS_PER_MS)
#define MOST_COUNTED_THREADS 256

struct thread_group {
    open_group descriptors;
    struct count_table last;
};

struct seen_thread {
    uint32_t tid;
    uint32_t id; /* in the recording */
    uint64_t sampled_ns;
    bool alive;
    struct thread_group *groups; /* NULL until it is counted */
};

struct wanted_group {
    const struct planned_group *planned;
    struct count_table *shares;
};

struct thread_counters {
    struct session *session;
    VECTOR(struct wanted_group) wanted;
    VECTOR(struct seen_thread) threads;
    struct id_map by_tid; /* an index plus one */
    size_t counted;
    uint32_t first_tid, first_id;
    bool several; /* a second thread has been sampled */
};

static void observe(void *context, const struct perf_sample *sample, UNUSED uint32_t stack)
{
    struct thread_counters *counters = context;
    const uint32_t tid = sample->stack.tid;
    const uint32_t number = id_map_intern(&counters->by_tid, tid, counters->threads.count + 1);
    if (number > counters->threads.count)
        vector_push(&counters->threads, (struct seen_thread){.tid = tid});
    struct seen_thread *thread = &counters->threads.items[number - 1];
    thread->id = tracker_thread(session_tracker(counters->session), sample->stack.pid, tid);
    thread->sampled_ns += session_sample_ns(counters->session, sample);
    counters->several |= !tid || (counters->first_tid && counters->first_tid != tid);
    if (!counters->several) {
        counters->first_tid = tid;
        counters->first_id = thread->id;
    }
}

struct thread_counters *thread_counters_create(struct session *session)
{
    struct thread_counters *counters = NEW(struct thread_counters);
    counters->session = session;
    session_observe_samples(session, observe, counters);
    return counters;
}

void thread_counters_add_group(struct thread_counters *counters, const struct planned_group *group,
                               struct count_table *shares)
{
    vector_push(&counters->wanted, (struct wanted_group){group, shares});
}

/* A thread that has just ended, or that we may not watch, keeps closed groups and gives no rows. */
static void open_thread(struct thread_counters *counters, struct seen_thread *thread)
{
    thread->groups = NEW_ARRAY(struct thread_group, counters->wanted.count);
    counters->counted++;
    for (size_t i = 0; i < counters->wanted.count; i++) {
        const struct planned_group *planned = counters->wanted.items[i].planned;
        thread->groups[i].last.width = READING_COUNTS + planned->attrs.count;
        group_open(&thread->groups[i].descriptors, planned->attrs.items, planned->attrs.count,
                   thread->tid, session_target(counters->session)->scope);
    }
}

static void close_thread(struct thread_counters *counters, struct seen_thread *thread)
{
    for (size_t i = 0; thread->groups && i < counters->wanted.count; i++) {
        group_close(&thread->groups[i].descriptors);
        count_table_deinit(&thread->groups[i].last);
    }
    counters->counted -= thread->groups != NULL;
    free(thread->groups);
}

static void read_thread(const struct thread_counters *counters, const struct seen_thread *thread)
{
    for (size_t i = 0; thread->groups && i < counters->wanted.count; i++) {
        uint64_t reading[READING_LIMIT];
        if (!group_read(&thread->groups[i].descriptors, reading))
            continue;
        count_table_advance(&thread->groups[i].last, 0, reading);
        if (reading[READING_ENABLED_NS])
            count_table_add(counters->wanted.items[i].shares, key_pair(thread->id, 0), reading);
    }
}

void thread_counters_destroy(struct thread_counters *counters)
{
    if (!counters)
        return;
    VECTOR_EACH (thread, &counters->threads)
        close_thread(counters, thread);
    vector_deinit(&counters->wanted);
    vector_deinit(&counters->threads);
    id_map_deinit(&counters->by_tid);
    free(counters);
}

static void mark_alive(void *context, UNUSED uint32_t pid, uint32_t tid)
{
    struct thread_counters *counters = context;
    const uint32_t number = id_map_get(&counters->by_tid, tid);
    if (number)
        counters->threads.items[number - 1].alive = tid != 0;
}

static void forget_dead_threads(struct thread_counters *counters)
{
    tracker_each_thread(session_tracker(counters->session), mark_alive, counters);
    id_map_clear(&counters->by_tid);
    uint32_t kept = 0;
    VECTOR_EACH (thread, &counters->threads) {
        if (thread->alive) {
            thread->alive = false;
            id_map_set(&counters->by_tid, thread->tid, kept + 1);
            counters->threads.items[kept++] = *thread;
        } else {
            read_thread(counters, thread);
            close_thread(counters, thread);
        }
    }
    counters->threads.count = kept;
}

void thread_counters_follow(struct thread_counters *counters)
{
    forget_dead_threads(counters);
    if (!counters->several || session_paused(counters->session))
        return;
    VECTOR_EACH (thread, &counters->threads) {
        if (thread->groups || thread->sampled_ns < BUSY_THREAD_NS)
            continue;
        if (counters->counted < MOST_COUNTED_THREADS)
            open_thread(counters, thread);
        else
            session_note(counters->session, NOTE_TOPDOWN_THREADS_LIMITED,
                         "only %d threads at a time are counted singly, so 'kreport topdown --by "
                         "thread' lacks some. The totals cover all",
                         MOST_COUNTED_THREADS);
    }
}

void thread_counters_enable(struct thread_counters *counters, bool enabled)
{
    VECTOR_EACH (thread, &counters->threads) {
        for (size_t i = 0; thread->groups && i < counters->wanted.count; i++)
            group_enable(&thread->groups[i].descriptors, enabled);
    }
}

uint32_t thread_counters_read(struct thread_counters *counters)
{
    VECTOR_EACH (thread, &counters->threads)
        read_thread(counters, thread);
    return counters->several ? 0 : counters->first_id;
}

void thread_counters_carry_ids(struct thread_counters *counters)
{
    counters->first_id = session_carry_thread(counters->session, counters->first_id);
    VECTOR_EACH (thread, &counters->threads)
        thread->id = session_carry_thread(counters->session, thread->id);
}
