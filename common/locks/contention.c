#include "common/locks/contention.h"

#include "common/locks/blame_spread.h"
#include "common/locks/gil_holders.h"
#include "common/locks/wait_costs.h"

/* Blame does not know the waiter's stack, or always its thread, so filters scale it by these. */
struct lock_base {
    uint64_t any_thread_ns;
    uint64_t selected_threads_ns;
};

struct function_flags {
    bool counted;
    bool untimed;
};

/* Until the end, locks, functions and threads stand at their ids. */
struct gathering {
    struct contention *contention;
    const struct query *query;
    struct lock_base *bases;
    struct function_flags *function_flags;
    struct site_costs blames[2]; /* without and with the waiting thread */
    bool by_stack;               /* filters select stacks, which counts of uses do not have */
};

static void add_to_lock(struct contention *contention, const struct seen_waits *waits)
{
    struct lock_cost *lock = &contention->locks.items[waits->key.lock];
    lock->contended += waits->count;
    lock->instances += waits->tally ? share_of(waits->tally->folded_locks, waits->share) : 0;
    lock->open_waits += waits->single && waits->single->open;
    lock->longest_ns = MAX(lock->longest_ns, waits->longest_ns);
    wait_times_add(&lock->times, waits->times);
    histogram_add(&lock->histogram, waits);
    site_costs_add(&contention->waiters,
                   (struct site_cost){waits->key.lock, 0, waits->key.stack, waits->count,
                                      waits->times.wait_ns, waits->longest_ns});
}

static void on_waits(void *context, const struct seen_waits *waits)
{
    struct gathering *gathering = context;
    struct contention *contention = gathering->contention;
    const struct wait_key key = waits->key;
    const uint64_t wait_ns = waits->times.wait_ns;
    const bool shown = waits->selection == SELECTION_SHOWN, idle = !waits->contends;
    if (shown && key.function && !contention->catalog.functions.items[key.function].probed) {
        contention->functions.items[key.function].waits += waits->count;
        contention->functions.items[key.function].wait_ns += wait_ns;
    }
    if (!waits->group)
        return;

    gathering->bases[key.lock].any_thread_ns += wait_ns;
    if (filter_thread(gathering->query, key.thread))
        gathering->bases[key.lock].selected_threads_ns += wait_ns;
    if (waits->selection != SELECTION_OUT)
        *(idle ? &contention->idle_ns : &contention->wait_ns) += wait_ns;
    if (waits->selection != SELECTION_OUT && waits->role == ROLE_UNKNOWN)
        contention->unknown_ns += wait_ns;
    if (!shown)
        return;
    add_to_lock(contention, waits);
    struct thread_cost *thread = &contention->threads.items[key.thread];
    thread->contended += idle ? 0 : waits->count;
    *(idle ? &thread->idle_ns : &thread->wait_ns) += wait_ns;
}

static void on_blame(void *context, const struct blame_tally *blame)
{
    struct gathering *gathering = context;
    site_costs_add(&gathering->blames[blame->thread != 0],
                   (struct site_cost){blame->lock, 0, blame->stack, 0, blame->blame_ns});
}

static void on_use(void *context, const struct use_tally *use)
{
    const struct gathering *gathering = context;
    struct contention *contention = gathering->contention;
    /* The GIL's mutexes are held only while it changes hands. */
    if (gathering->by_stack || global_is_in_gil(contention->catalog.locks.items[use->lock].name))
        return;
    contention->locks.items[use->lock].acquisitions += use->acquisitions;
    contention->locks.items[use->lock].hold_ns += use->hold_ns;
    contention->threads.items[use->thread].acquisitions += use->acquisitions;
}

static void on_calls(void *context, const struct call_tally *calls)
{
    struct gathering *gathering = context;
    struct contention *contention = gathering->contention;
    if (gathering->by_stack &&
        (!calls->stack || filter_stack(gathering->query, calls->stack) != SELECTION_SHOWN))
        return;
    struct function_cost *function = &contention->functions.items[calls->function];
    function->calls += calls->calls;
    gathering->function_flags[calls->function].counted = true;
    if (!contention->catalog.functions.items[calls->function].probed)
        return;
    const bool untimed = calls->time_ns == NOT_MEASURED;
    gathering->function_flags[calls->function].untimed |= untimed;
    function->wait_ns += untimed ? 0 : calls->time_ns;
    /* The stack ends in the probed function itself. */
    const uint32_t caller = gathering->query->profile->stacks.items[calls->stack].parent;
    site_costs_add(
        &contention->probed_calls,
        (struct site_cost){calls->function, 0, caller, calls->calls, untimed ? 0 : calls->time_ns});
}

static void on_deadlock(void *context, const struct deadlock_record *deadlock)
{
    struct contention *contention = ((struct gathering *)context)->contention;
    struct deadlock_record copy = *deadlock;
    copy.threads.items = arena_copy(&contention->arena, deadlock->threads.items,
                                    deadlock->threads.count * sizeof(*deadlock->threads.items));
    vector_push(&contention->deadlocks, copy);
}

static void scale_blame(struct gathering *gathering)
{
    struct contention *contention = gathering->contention;
    for (size_t knows_thread = 0; knows_thread < 2; knows_thread++) {
        VECTOR_EACH (blame, &gathering->blames[knows_thread].sites) {
            struct lock_cost *lock = &contention->locks.items[blame->group];
            const struct lock_base base = gathering->bases[blame->group];
            const uint64_t base_ns = knows_thread ? base.selected_threads_ns : base.any_thread_ns;
            if (!lock->times.wait_ns || !base_ns)
                continue;
            blame->time_ns =
                share_of(blame->time_ns, (double)lock->times.wait_ns / (double)base_ns);
            lock->blame_ns += blame->time_ns;
            site_costs_add(&contention->holders, *blame);
        }
        site_costs_deinit(&gathering->blames[knows_thread]);
    }
    /* Blame is booked at the release, so --time can leave more of it than of the waits. */
    VECTOR_EACH (holder, &contention->holders.sites) {
        const struct lock_cost *lock = &contention->locks.items[holder->group];
        if (lock->blame_ns > lock->times.wait_ns)
            holder->time_ns =
                share_of(holder->time_ns, (double)lock->times.wait_ns / (double)lock->blame_ns);
    }
}

static void attach_sites(struct site_finder *finder, struct lock_cost *locks,
                         struct site_costs *waiters, struct site_costs *holders)
{
    site_costs_finish(waiters, finder);
    site_costs_finish(holders, finder);
    VECTOR_EACH (site, &waiters->sites)
        if (!locks[site->group].waiters.count++)
            locks[site->group].waiters.items = site;
    VECTOR_EACH (site, &holders->sites)
        if (!locks[site->group].holders.count++)
            locks[site->group].holders.items = site;
}

static bool was_used(const struct lock_cost *lock)
{
    return lock->times.wait_ns || lock->contended || lock->acquisitions || lock->hold_ns;
}

static void add_to_group(struct contention *contention, uint32_t index)
{
    struct lock_cost *lock = &contention->locks.items[index];
    const struct lock_identity *identity = &contention->catalog.locks.items[index];
    struct lock_cost *group = &contention->groups.items[identity->group];
    lock->lock = index;
    if (!was_used(lock))
        return;
    if (!was_used(group) ||
        lock->times.wait_ns > contention->locks.items[group->lock].times.wait_ns)
        group->lock = index;
    lock->instances = identity->is_global || identity->address ? 1 : lock->instances;
    group->instances += lock->instances;
    group->acquisitions += lock->acquisitions;
    group->contended += lock->contended;
    group->open_waits += lock->open_waits;
    group->longest_ns = MAX(group->longest_ns, lock->longest_ns);
    group->hold_ns += lock->hold_ns;
    group->blame_ns += MIN(lock->blame_ns, lock->times.wait_ns);
    wait_times_add(&group->times, lock->times);
    histogram_merge(&group->histogram, &lock->histogram);
}

static void regroup_sites(const struct lock_catalog *catalog, const struct site_costs *by_lock,
                          struct site_costs *by_group)
{
    VECTOR_EACH (site, &by_lock->sites) {
        struct site_cost cost = *site;
        cost.group = catalog->locks.items[site->group].group;
        site_costs_add(by_group, cost);
    }
}

static void sum_groups(struct contention *contention)
{
    struct lock_catalog *catalog = &contention->catalog;
    for (uint32_t i = 0; i < contention->locks.count; i++)
        add_to_group(contention, i);
    regroup_sites(catalog, &contention->waiters, &contention->group_waiters);
    regroup_sites(catalog, &contention->holders, &contention->group_holders);
    attach_sites(&catalog->sites, contention->groups.items, &contention->group_waiters,
                 &contention->group_holders);
}

/* An uncontended first user is known by one address, which may lie in a library's wrapper. */
static void improve_name(struct lock_catalog *catalog, const struct lock_cost *lock)
{
    const uint32_t first_stack = catalog->locks.items[lock->lock].first_stack;
    if (lock->waiters.count &&
        !site_is_own(&catalog->sites, site_of_stack(&catalog->sites, first_stack)))
        catalog_name_after(catalog, lock->lock, lock->waiters.items[0].location);
}

/* A mode that sees only the contended holds may have missed nearly all of the time. */
static void finish_hold(const struct lock_catalog *catalog, struct lock_cost *lock)
{
    const enum lock_kind kind = catalog->locks.items[lock->lock].kind;
    const bool is_held = kind != LOCK_COND && kind != LOCK_SEMAPHORE && kind != LOCK_BARRIER;
    const uint64_t seen_ns =
        is_held ? catalog_measured(catalog, MEASURES_HOLDS, lock->hold_ns) : NOT_MEASURED;
    const bool saw_all = lock->acquisitions != NOT_MEASURED;
    lock->hold_ns = saw_all ? seen_ns : NOT_MEASURED;
    lock->hold_at_least_ns = !saw_all && seen_ns ? seen_ns : NOT_MEASURED;
}

static void finish_lock(const struct gathering *gathering, struct lock_cost *lock)
{
    struct lock_catalog *catalog = &gathering->contention->catalog;
    const enum lock_kind kind = catalog->locks.items[lock->lock].kind;
    const bool counts_all = catalog->measures & MEASURES_ACQUISITIONS && !gathering->by_stack;
    lock->idle = !catalog_lock_is_ranked(catalog, lock->lock);
    lock->instances = lock->instances ?: NOT_MEASURED;
    if (!counts_all || kind == LOCK_COND || kind == LOCK_FUTEX)
        lock->acquisitions = NOT_MEASURED;
    finish_hold(catalog, lock);
    if (!lock->times.spin_ns)
        lock->times.spin_ns = catalog_measured(catalog, MEASURES_SPIN, 0);
    lock->times.runqueue_ns = catalog_measured(catalog, MEASURES_RUNQUEUE, lock->times.runqueue_ns);
    lock->blame_ns = lock->holders.count ? MIN(lock->blame_ns, lock->times.wait_ns) : NOT_MEASURED;
    if (!lock->contended) {
        lock->contended = lock->times.wait_ns ? NOT_MEASURED : 0; /* seen only in CPU samples */
        lock->p50_ns = lock->p99_ns = lock->longest_ns = NOT_MEASURED;
        return;
    }
    lock->p50_ns = histogram_percentile_ns(&lock->histogram, 50);
    lock->p99_ns = histogram_percentile_ns(&lock->histogram, 99);
    if (lock->p50_ns != NOT_MEASURED) {
        lock->p50_ns = MIN(lock->p50_ns, lock->longest_ns);
        lock->p99_ns = MIN(lock->p99_ns, lock->longest_ns);
    }
}

/* From the largest, with NOT_MEASURED last: it wraps to 0. */
static int compare_measures(uint64_t a, uint64_t b)
{
    return COMPARE(b + 1, a + 1);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock_cost *a = left, *b = right;
    return COMPARE(a->idle, b->idle)                                ?:
           compare_measures(a->times.wait_ns, b->times.wait_ns)     ?:
           compare_measures(a->acquisitions, b->acquisitions)       ?:
           COMPARE(a->lock, b->lock);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_cost *a = left, *b = right;
    return compare_measures(a->wait_ns, b->wait_ns) ?: compare_measures(a->calls, b->calls) ?:
           COMPARE(a->function, b->function);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    return compare_measures(a->wait_ns, b->wait_ns) ?: compare_measures(a->idle_ns, b->idle_ns) ?:
           COMPARE(a->thread, b->thread);
}

static void rank_locks(const struct gathering *gathering, lock_cost_vector *locks)
{
    size_t kept = 0;
    for (size_t i = 0; i < locks->count; i++) {
        struct lock_cost lock = locks->items[i];
        if (!was_used(&lock)) {
            histogram_deinit(&lock.histogram);
            continue;
        }
        finish_lock(gathering, &lock);
        locks->items[kept++] = lock;
    }
    locks->count = kept;
    vector_sort(locks, compare_locks);
}

static void rank_functions(const struct gathering *gathering)
{
    struct contention *contention = gathering->contention;
    size_t kept = 0;
    for (uint32_t i = 1; i < contention->functions.count; i++) {
        const struct function_cost cost = contention->functions.items[i];
        const struct function_flags flags = gathering->function_flags[i];
        const bool probed = contention->catalog.functions.items[i].probed;
        if (cost.calls || cost.waits || cost.wait_ns)
            contention->functions.items[kept++] = (struct function_cost){
                i, flags.counted ? cost.calls : NOT_MEASURED, probed ? NOT_MEASURED : cost.waits,
                flags.untimed ? NOT_MEASURED : cost.wait_ns};
    }
    contention->functions.count = kept;
    vector_sort(&contention->functions, compare_functions);
    VECTOR_EACH (site, &contention->probed_calls.sites)
        if (gathering->function_flags[site->group].untimed)
            site->time_ns = NOT_MEASURED;
}

static void rank_threads(const struct gathering *gathering)
{
    struct contention *contention = gathering->contention;
    size_t kept = 0;
    for (uint32_t i = 0; i < contention->threads.count; i++) {
        struct thread_cost cost = contention->threads.items[i];
        if (!cost.wait_ns && !cost.idle_ns && !cost.acquisitions)
            continue;
        cost.thread = i;
        if (gathering->by_stack || !(contention->catalog.measures & MEASURES_ACQUISITIONS))
            cost.acquisitions = NOT_MEASURED;
        contention->threads.items[kept++] = cost;
    }
    contention->threads.count = kept;
    vector_sort(&contention->threads, compare_threads);
}

struct error *contention_init(struct contention *contention, const struct query *query)
{
    static const struct wait_visitor visitor = {on_waits, on_blame, on_use, on_calls, on_deadlock};
    *contention = (struct contention){0};
    const struct lock_catalog *catalog = &contention->catalog;
    TRY(lock_catalog_init(&contention->catalog, query));
    TRY(explain_blind_capture(catalog));
    vector_resize(&contention->locks, catalog->locks.count);
    vector_resize(&contention->groups, catalog->groups.count);
    vector_resize(&contention->functions, catalog->functions.count);
    vector_resize(&contention->threads, query->profile->threads.count);

    struct gathering gathering = {
        .contention = contention,
        .query = query,
        .bases = ARENA_NEW(&contention->arena, struct lock_base, catalog->locks.count),
        .function_flags =
            ARENA_NEW(&contention->arena, struct function_flags, catalog->functions.count),
        .by_stack = filters_stacks(query),
    };
    wait_pass(catalog, &visitor, &gathering);
    scale_blame(&gathering);
    blame_gil_holders(contention);
    if (filters_time(query))
        spread_missing_blame(contention);
    sum_groups(contention);
    attach_sites(&contention->catalog.sites, contention->locks.items, &contention->waiters,
                 &contention->holders);
    site_costs_finish(&contention->probed_calls, &contention->catalog.sites);
    VECTOR_EACH (lock, &contention->locks)
        improve_name(&contention->catalog, lock);
    rank_locks(&gathering, &contention->locks);
    rank_locks(&gathering, &contention->groups);
    rank_functions(&gathering);
    rank_threads(&gathering);
    return NULL;
}

void contention_deinit(struct contention *contention)
{
    VECTOR_EACH (lock, &contention->locks)
        histogram_deinit(&lock->histogram);
    vector_deinit(&contention->locks);
    VECTOR_EACH (group, &contention->groups)
        histogram_deinit(&group->histogram);
    vector_deinit(&contention->groups);
    site_costs_deinit(&contention->group_waiters);
    site_costs_deinit(&contention->group_holders);
    vector_deinit(&contention->functions);
    vector_deinit(&contention->threads);
    vector_deinit(&contention->deadlocks);
    site_costs_deinit(&contention->waiters);
    site_costs_deinit(&contention->holders);
    site_costs_deinit(&contention->probed_calls);
    arena_deinit(&contention->arena);
    lock_catalog_deinit(&contention->catalog);
}
