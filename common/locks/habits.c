#include "common/locks/habits.h"

#include "common/locks/functions.h"

struct habit_gathering {
    struct habits *habits;
    struct lock_catalog *catalog;
    struct id_map members, locks;
    struct interner wakers;
};

static void add_member(struct habit_gathering *gathering, uint32_t habit,
                       const struct seen_waits *waits)
{
    struct habits *habits = gathering->habits;
    const uint32_t number = id_map_intern(&gathering->members, key_pair(waits->key.thread, habit),
                                          (uint32_t)habits->members.count + 1);
    if (number > habits->members.count) {
        const struct thread *thread =
            &gathering->catalog->profile->threads.items[waits->key.thread];
        vector_push(&habits->members, (struct habit_member){waits->key.thread, habit});
        habits->habits.items[habit].thread_count += waits->key.thread != 0;
        habits->habits.items[habit].of_main_thread |= thread->tid && thread->pid == thread->tid;
    }
    habits->members.items[number - 1].count += waits->count;
    habits->members.items[number - 1].wait_ns += waits->times.wait_ns;
}

static void add_lock(struct habit_gathering *gathering, uint32_t habit,
                     const struct seen_waits *waits)
{
    struct habits *habits = gathering->habits;
    const uint32_t number = id_map_intern(&gathering->locks, key_pair(waits->key.lock, habit),
                                          (uint32_t)habits->locks.count + 1);
    if (number > habits->locks.count)
        vector_push(&habits->locks,
                    (struct habit_lock){waits->key.lock, habit, .from_ns = UINT64_MAX});
    struct habit_lock *lock = &habits->locks.items[number - 1];
    lock->wait_ns += waits->times.wait_ns;
    lock->from_ns = MIN(lock->from_ns, waits->start_ns);
    lock->to_ns = MAX(lock->to_ns, waits->start_ns + waits->span_ns);
}

static void add_waking_thread(struct habit_gathering *gathering, uint32_t habit,
                              const struct waker_share *share, uint64_t time_ns)
{
    struct habits *habits = gathering->habits;
    const uint32_t key[] = {habit, share->waker.thread, share->waker.stack};
    const uint32_t number = interner_add(&gathering->wakers, key, sizeof(key));
    if (number > habits->wakers.count)
        vector_push(&habits->wakers,
                    (struct habit_waker){key[0], key[1], key[2], .first_ns = time_ns});
    habits->wakers.items[number - 1].wait_ns += share->wait_ns;
}

static void add_endings(struct habit_gathering *gathering, uint32_t index,
                        const struct seen_waits *waits)
{
    struct habit *habit = &gathering->habits->habits.items[index];
    if (waits->single && waits->single->open) {
        habit->open_count++;
        habit->open_ns += waits->times.wait_ns;
        return;
    }
    VECTOR_EACH (share, &waits->wakers) {
        const enum waker_kind kind = share->waker.kind;
        if (kind == WAKER_TIMER || waits->manner.timeout == TIMEOUT_EXPIRED)
            habit->timer_ns += share->wait_ns;
        else if (kind == WAKER_THREAD)
            add_waking_thread(gathering, index, share, waits->start_ns + waits->span_ns);
        else if (kind == WAKER_DISK)
            habit->disk_ns += share->wait_ns;
        else if (kind != WAKER_UNKNOWN && kind != WAKER_NONE)
            habit->outside_ns += share->wait_ns;
    }
}

static void on_waits(void *context, const struct seen_waits *waits)
{
    struct habit_gathering *gathering = context;
    struct habits *habits = gathering->habits;
    struct lock_catalog *catalog = gathering->catalog;
    if (waits->key.reason == WAIT_RUNQUEUE) {
        habits->threads[waits->key.thread].queued_ns += waits->times.wait_ns;
        return;
    }
    const struct habit_key key = catalog_habit_key(catalog, waits->key);
    const uint32_t index = interner_add(&catalog->habit_keys, &key, sizeof(key)) - 1;
    if (index == habits->habits.count)
        vector_push(&habits->habits, (struct habit){key, .from_ns = UINT64_MAX});
    struct habit *habit = &habits->habits.items[index];
    habit->count += waits->count;
    habit->wait_ns += waits->times.wait_ns;
    habit->runqueue_ns += waits->times.runqueue_ns;
    habit->from_ns = MIN(habit->from_ns, waits->start_ns);
    habit->to_ns = MAX(habit->to_ns, waits->start_ns + waits->span_ns);
    habit->longest_run_ns = MAX(habit->longest_run_ns, waits->input->duration_ns);
    habit->faults |= waits->manner.entry == ENTRY_PAGE_FAULT;
    if (!habit->syscall && *waits->manner.syscall)
        habit->syscall = interner_string(&catalog->strings, waits->manner.syscall);
    add_member(gathering, index, waits);
    add_lock(gathering, index, waits);
    add_endings(gathering, index, waits);
}

static void on_calls(void *context, const struct call_tally *calls)
{
    struct habit_gathering *gathering = context;
    const char *name = gathering->catalog->functions.items[calls->function].name;
    if (calls->calls &&
        name_is_listed("pthread_cond_signal,pthread_cond_broadcast,sem_post,", name))
        gathering->habits->signals_are_counted = gathering->habits->threads[calls->thread].signals =
            true;
}

static void on_span(void *context, const struct thread_span *span)
{
    struct habit_gathering *gathering = context;
    if (span->ended)
        gathering->habits->threads[span->thread].end_ns = span->to_ns;
}

static int compare_members(const void *left, const void *right)
{
    const struct habit_member *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(b->count, a->count) ?:
           COMPARE(a->habit, b->habit);
}

static int compare_locks(const void *left, const void *right)
{
    const struct habit_lock *a = left, *b = right;
    return COMPARE(a->lock, b->lock) ?: COMPARE(b->wait_ns, a->wait_ns) ?:
           COMPARE(a->habit, b->habit);
}

void habits_gather(struct habits *habits, struct lock_catalog *catalog)
{
    *habits =
        (struct habits){.threads = NEW_ARRAY(struct thread_facts, catalog->profile->threads.count)};
    struct habit_gathering gathering = {habits, catalog};
    wait_pass_unfiltered(
        catalog, &(struct wait_visitor){.waits = on_waits, .calls = on_calls, .span = on_span},
        &gathering);
    id_map_deinit(&gathering.members);
    id_map_deinit(&gathering.locks);
    interner_deinit(&gathering.wakers);
    vector_sort(&habits->members, compare_members);
    vector_sort(&habits->locks, compare_locks);
}

void habits_deinit(struct habits *habits)
{
    vector_deinit(&habits->habits);
    vector_deinit(&habits->members);
    vector_deinit(&habits->wakers);
    vector_deinit(&habits->locks);
    free(habits->threads);
}
