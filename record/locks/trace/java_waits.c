#include "record/locks/trace/java_waits.h"

#include "common/base/clock.h"
#include "record/locks/trace/procfs.h"

#define PRECEDENT_LIMIT 65536
/* A thread that still cannot have its monitor is asleep again within this time. */
#define RETRY_GAP_NS (100 * NS_PER_US)
#define SEARCH_INTERVAL_NS (200 * NS_PER_MS)

void java_waits_deinit(struct java_waits *java)
{
    vector_deinit(&java->precedents);
    id_map_deinit(&java->precedent_numbers);
    vector_deinit(&java->unfinished);
    id_map_deinit(&java->unfinished_numbers);
    id_map_deinit(&java->last_cycles);
}

static struct jvm *watched_jvm(struct java_waits *java, uint32_t pid)
{
    struct jvm *jvm = java->jvms && pid ? jvms_recall(java->jvms, pid) : NULL;
    return jvm && jvm->has_started ? jvm : NULL;
}

static struct lock_ref lock_of(uint32_t pid, struct java_lock lock)
{
    return (struct lock_ref){pid, lock.kind, lock.class, .name = lock.name};
}

static void forget_precedents(struct java_waits *java)
{
    java->precedents.count = 0;
    id_map_clear(&java->precedent_numbers);
}

/* Where one stack waits for several classes, a wait that was not seen gets none of them. */
static void set_precedent(struct java_waits *java, uint32_t stack, struct lock_ref lock)
{
    if (java->precedents.count >= PRECEDENT_LIMIT)
        forget_precedents(java);
    const uint32_t number = id_map_intern(&java->precedent_numbers, key_pair(lock.pid, stack),
                                          (uint32_t)java->precedents.count + 1);
    if (number > java->precedents.count)
        vector_push(&java->precedents, lock);
    else if (java->precedents.items[number - 1].address != lock.address)
        java->precedents.items[number - 1] =
            (struct lock_ref){lock.pid, lock.kind, LOCK_ADDRESS_OTHER};
}

/* Its address is 0 if the wait is for no Java lock, as far as is known. */
static struct lock_ref identify(struct java_waits *java, const struct jvm *jvm,
                                const struct ledger_wait *wait)
{
    const uint64_t now_ns = monotonic_ns();
    const uint64_t from_ns = now_ns - session_time_ns(java->session, now_ns) + wait->start_ns;
    struct java_lock seen;
    if (wait->reason != WAIT_COND && wait->reason != WAIT_LOCK && wait->reason != WAIT_OTHER)
        return (struct lock_ref){0};
    if (!lock_watch_find(&jvm->locks, wait->tid, from_ns, from_ns + wait->times.wait_ns, &seen)) {
        const uint32_t number =
            id_map_get(&java->precedent_numbers, key_pair(jvm->pid, wait->stack));
        return number ? java->precedents.items[number - 1] : (struct lock_ref){0};
    }
    if (wait->stack >= STACK_FIRST_DEFINED)
        set_precedent(java, wait->stack, lock_of(jvm->pid, seen));
    return lock_of(jvm->pid, seen);
}

/* Each thread sleeps on a condition of its own, so whoever signals it has all the blame. */
static void book(struct java_waits *java, const struct ledger_wait *wait, bool on_condition)
{
    const uint64_t blame_ns = elapsed_ns(wait->times.runqueue_ns, wait->times.wait_ns);
    const struct wake wake = {wait->waker.thread ? blame_ns : NOT_MEASURED, wait->waker.thread,
                              wait->waker.stack, on_condition ? blame_ns : 0};
    struct ledger_wait whole = *wait;
    whole.wakes = &wake;
    whole.wake_count = wait->waker.kind == WAKER_THREAD;
    ledger_add_wait(java->ledger, &whole);
}

static uint64_t end_of(const struct ledger_wait *wait)
{
    return wait->start_ns + wait->times.wait_ns;
}

static void settle(struct java_waits *java, size_t index)
{
    struct ledger_wait *kept = &java->unfinished.items[index];
    const uint32_t thread = kept->thread;
    book(java, kept, true);
    *kept = java->unfinished.items[--java->unfinished.count];
    id_map_set(&java->unfinished_numbers, kept->thread, (uint32_t)index + 1);
    id_map_remove(&java->unfinished_numbers, thread);
}

/* One of a monitor's waiters wakes on a timer to try again. That is still one wait. */
static void keep_monitor_wait(struct java_waits *java, struct ledger_wait wait)
{
    const uint32_t number =
        id_map_intern(&java->unfinished_numbers, wait.thread, (uint32_t)java->unfinished.count + 1);
    wait.manner.timeout = TIMEOUT_NONE;
    wait.waker.name = NULL;
    if (wait.waker.kind == WAKER_TIMER)
        wait.waker = (struct waker){0};
    if (number > java->unfinished.count) {
        vector_push(&java->unfinished, wait);
        return;
    }
    struct ledger_wait *kept = &java->unfinished.items[number - 1];
    const uint64_t gap_ns = elapsed_ns(end_of(kept), wait.start_ns);
    wait_times_add(&wait.times, kept->times);
    wait_times_add(&wait.times, (struct wait_times){gap_ns, gap_ns});
    wait.start_ns = kept->start_ns;
    *kept = wait;
}

static bool continues(const struct ledger_wait *kept, const struct ledger_wait *wait,
                      struct lock_ref lock)
{
    return wait->start_ns < end_of(kept) + RETRY_GAP_NS && lock.address == kept->lock.address;
}

bool java_waits_book(struct java_waits *java, const struct ledger_wait *wait)
{
    const struct jvm *jvm = watched_jvm(java, wait->pid);
    const struct lock_ref lock = jvm ? identify(java, jvm, wait) : (struct lock_ref){0};
    const uint32_t number = id_map_get(&java->unfinished_numbers, wait->thread);
    if (number && !continues(&java->unfinished.items[number - 1], wait, lock))
        settle(java, number - 1);
    if (!lock.address && !(jvm && wait->lock.kind == LOCK_COND))
        return false;
    struct ledger_wait named = *wait;
    if (lock.address) {
        named.reason = WAIT_LOCK;
        named.lock = lock;
        named.function = 0;
    }
    if (lock.kind != LOCK_MONITOR) {
        book(java, &named, wait->lock.kind == LOCK_COND);
        return true;
    }
    keep_monitor_wait(java, named);
    if (wait->manner.timeout != TIMEOUT_EXPIRED)
        settle(java, id_map_get(&java->unfinished_numbers, wait->thread) - 1);
    return true;
}

bool java_waits_cover(struct java_waits *java, const struct ledger_blame *blame)
{
    return blame->lock.kind == LOCK_COND && watched_jvm(java, blame->lock.pid);
}

void java_waits_settle(struct java_waits *java, uint64_t until_ns)
{
    for (size_t i = java->unfinished.count; i-- > 0;)
        if (end_of(&java->unfinished.items[i]) < until_ns)
            settle(java, i);
}

void java_waits_begin_segment(struct java_waits *java)
{
    forget_precedents(java);
}

struct cycle_search {
    struct java_waits *java;
    struct inspector *inspector;
    uint32_t pid;
    struct id_map cycles;
};

/* The links were read one after another, so a cycle is believed when it is found again. */
static void on_cycle(void *context, const struct java_link *links, size_t count)
{
    struct cycle_search *search = context;
    AUTO_VECTOR deadlock_cycle cycle = {0};
    for (size_t i = 0; i < count; i++) {
        const struct task task = {search->pid, links[i].tid};
        struct blocked_state state;
        if (procfs_look(task, &state) != LOOK_BLOCKED || !state.in_futex_wait ||
            (state.call.timed && links[i].waits_for.kind != LOCK_MONITOR))
            return;
        vector_push(&cycle, (struct deadlock_link){task, lock_of(search->pid, links[i].waits_for)});
    }
    id_map_set(&search->cycles, links[0].tid, 1);
    if (id_map_get(&search->java->last_cycles, links[0].tid))
        inspector_report_deadlock(search->inspector, &cycle);
}

void java_waits_find_deadlocks(struct java_waits *java, struct inspector *inspector)
{
    if (!java->jvms || monotonic_ns() - java->searched_ns < SEARCH_INTERVAL_NS)
        return;
    struct cycle_search search = {java, inspector};
    VECTOR_EACH (jvm, &java->jvms->list) {
        search.pid = (*jvm)->pid;
        lock_watch_each_cycle(&(*jvm)->locks, on_cycle, &search);
    }
    id_map_deinit(&java->last_cycles);
    java->last_cycles = search.cycles;
    java->searched_ns = monotonic_ns();
}
