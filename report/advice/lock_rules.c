/* Threads that get in each other's way. */
#include "common/base/text.h"
#include "report/advice/hot_loops.h"
#include "report/advice/phrases.h"

#define MOST_LOCKS 3
/* Less than this a wait is about what sleeping and waking cost anyway. */
#define LONG_WAIT_NS 10e3
#define LEAST_BLAME_OF_RUN 0.1

static const struct lock_identity *identify(const struct contention *contention, uint32_t lock)
{
    return &contention->catalog.locks.items[lock];
}

static const struct lock_group *group_of(const struct contention *contention,
                                         const struct lock_cost *cost)
{
    return catalog_group_of(&contention->catalog, cost->lock);
}

static struct pointer point_to_lock(struct advice *advice, const char *name)
{
    return point_to_view(advice, "locks", "--lock", name);
}

static void add_deadlock(struct advice *advice, const struct rule *rule,
                         const struct contention *contention, const struct deadlock_record *cycle)
{
    struct evidence *evidence = &advice->evidence;
    const struct profile *profile = evidence->profile;
    const struct deadlocked_thread *first = cycle->threads.items;
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < cycle->threads.count; i++) {
        const struct site site = site_at(profile, site_of_stack(&evidence->sites, first[i].stack));
        buffer_printf(&text, "%sThread %u waits in %s for %s, which thread %u holds.", i ? " " : "",
                      profile->threads.items[first[i].thread].tid, say_site(advice, site),
                      first[i].lock ? identify(contention, first[i].lock)->name : "a resource",
                      profile->threads.items[first[(i + 1) % cycle->threads.count].thread].tid);
    }
    const struct site site = site_at(profile, site_of_stack(&evidence->sites, first->stack));
    const bool alone = cycle->threads.count == 1;
    const struct finding finding = {
        .rule = rule,
        .finding =
            alone ? say(advice, "Deadlock: a thread waits in %s for a lock that it holds itself.",
                        say_site(advice, site))
                  : say(advice, "Deadlock: %zu threads wait for each other for ever, one in %s.",
                        cycle->threads.count, say_site(advice, site)),
        .evidence = arena_string(advice->arena, buffer_string(&text)),
        .suggestion =
            alone ? "Release the lock before this call, or call a variant that expects it held."
                  : "Take these locks in the same order everywhere, or release one before "
                    "asking for the next.",
        .more = point_to_view(advice, "locks", NULL, NULL),
        .site = site,
        .lock = first->lock ? identify(contention, first->lock)->name : NULL,
    };
    advice_add(advice, &finding);
}

static void check_deadlock(struct advice *advice, const struct rule *rule)
{
    const struct contention *contention = evidence_contention(&advice->evidence);
    for (size_t i = 0; contention && i < MIN(contention->deadlocks.count, MOST_LOCKS); i++)
        if (contention->deadlocks.items[i].threads.count)
            add_deadlock(advice, rule, contention, &contention->deadlocks.items[i]);
}

static const char spin_remedy[] =
    "Let waiting threads sleep: use a mutex or a condition variable. Spinning pays only if the "
    "wait is under a microsecond and every thread has a CPU of its own.";

static bool find_spinlock(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct contention *contention = evidence_contention(evidence);
    const struct cost locking = evidence_activities(evidence)->costs[ACTIVITY_LOCKING];
    for (size_t i = 0; contention && i < contention->groups.count; i++) {
        const struct lock_cost *lock = &contention->groups.items[i];
        const struct lock_identity *identity = identify(contention, lock->lock);
        if (identity->kind != LOCK_SPINLOCK || !lock->waiters.count)
            continue;
        /* A spinner that is preempted still waits, but burns nothing. */
        const struct cost spun = {.weight = MIN(lock->times.spin_ns, locking.weight)};
        const double pct = evidence_pct(evidence, spun);
        if (pct < rule->least_pct)
            return false;
        const struct site site = site_at(evidence->profile, lock->waiters.items->location);
        const char *name = group_of(contention, lock)->name;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%.0f%% of the CPU time is burnt spinning on %s, in %s.", pct,
                           name, say_site(advice, site)),
            .evidence =
                say(advice, "Threads waited %s for this spinlock. Lock functions took %s.",
                    say_time(advice, (double)lock->times.wait_ns), say_cost(advice, locking)),
            .suggestion = spin_remedy,
            .more = point_to_lock(advice, name),
            .site = site,
            .lock = name,
            .at_stake_ns = (double)spun.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
        return true;
    }
    return false;
}

static bool is_spinlock_function(const struct profile *profile, uint32_t function)
{
    return string_equal(public_name(profile->functions.items[function].name), "pthread_spin_lock");
}

static void find_polling_loops(struct advice *advice, const struct rule *rule, bool lock_is_named)
{
    struct evidence *evidence = &advice->evidence;
    AUTO_VECTOR loop_vector loops = {0};
    hot_loops_find(evidence, rule->least_pct, &loops);
    VECTOR_EACH (loop, &loops) {
        const bool in_library = is_spinlock_function(evidence->profile, loop->function);
        /* On aarch64 the library's loop also calls a helper to take the lock. */
        if (in_library ? lock_is_named : !loop->shape.polls)
            continue;
        const struct site site =
            in_library ? evidence_source(evidence, ACTIVITY_LOCKING).site : loop->site;
        const double pct = evidence_pct(evidence, loop->cost);
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%.0f%% of the CPU time is burnt in a busy wait, in %s.", pct,
                           say_site(advice, site)),
            .evidence = say(advice,
                            "A loop of %u instructions in %s reads one place in memory until it "
                            "changes. It took %s.",
                            loop->instructions, say_function(advice, loop->function),
                            say_cost(advice, loop->cost)),
            .suggestion = spin_remedy,
            .more = in_library ? point_to_callers(advice, loop->function)
                               : point_to_code(advice, loop->function),
            .site = site,
            .at_stake_ns = (double)loop->cost.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

static void find_spinning_calls(struct advice *advice, const struct rule *rule)
{
    static const struct {
        enum activity activity;
        const char *where, *remedy;
    } kinds[] = {
        {ACTIVITY_YIELDING, "in a loop around sched_yield", spin_remedy},
        {ACTIVITY_OPENMP, "in OpenMP's runtime, where idle threads spin",
         "Even out the work with schedule(dynamic) or schedule(guided), make the parallel regions "
         "larger, or use fewer threads. OMP_WAIT_POLICY=passive lets idle threads sleep."},
    };
    struct evidence *evidence = &advice->evidence;
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
        const struct cost cost = evidence_activities(evidence)->costs[kinds[i].activity];
        const double pct = evidence_pct(evidence, cost);
        if (pct < rule->least_pct)
            continue;
        const struct activity_source source = evidence_source(evidence, kinds[i].activity);
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%.0f%% of the CPU time is burnt %s.", pct, kinds[i].where),
            .evidence =
                say(advice, "It took %s. %s.", say_cost(advice, cost), say_source(advice, &source)),
            .suggestion = kinds[i].remedy,
            .more = point_to_callers(advice, source.callee),
            .site = source.site,
            .at_stake_ns = (double)cost.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

static void check_spinning(struct advice *advice, const struct rule *rule)
{
    if (!advice->evidence.has_samples)
        return;
    find_polling_loops(advice, rule, find_spinlock(advice, rule));
    find_spinning_calls(advice, rule);
}

static bool function_waits_for(const struct profile *profile, uint32_t function,
                               const struct lock_cost *lock)
{
    VECTOR_EACH (waiter, &lock->waiters)
        if (site_at(profile, waiter->location).function == function)
            return true;
    return false;
}

/* The costliest lock that the function waits for, or else one that has most acquisitions. */
static const struct lock_cost *lock_used_by(struct evidence *evidence, uint32_t function)
{
    const struct contention *contention = evidence_contention(evidence);
    if (!contention)
        return NULL;
    uint64_t acquisitions = 0;
    VECTOR_EACH (lock, &contention->groups) {
        if (!lock->idle && function_waits_for(evidence->profile, function, lock))
            return lock;
        acquisitions += lock->acquisitions == NOT_MEASURED ? 0 : lock->acquisitions;
    }
    VECTOR_EACH (lock, &contention->groups)
        if (lock->acquisitions != NOT_MEASURED && lock->acquisitions > acquisitions / 2)
            return lock;
    return NULL;
}

static const char *say_use(struct advice *advice, const struct lock_cost *lock, const char *name)
{
    if (!lock)
        return evidence_contention(&advice->evidence) ? "" : " 'krecord --locks' names the lock.";
    const char *wait = say_time(advice, (double)lock->times.wait_ns);
    if (lock->acquisitions == NOT_MEASURED)
        return say(advice, " Threads waited %s for %s.", wait, name);
    return say(advice, " %s was taken %s times, and threads waited %s for it.", name,
               say_count(advice, (double)lock->acquisitions), wait);
}

static void check_short_sections(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct cost cost = evidence_activities(evidence)->costs[ACTIVITY_LOCKING];
    const double pct = evidence_pct(evidence, cost);
    if (pct < rule->least_pct)
        return;
    const struct activity_source source = evidence_source(evidence, ACTIVITY_LOCKING);
    if (is_spinlock_function(evidence->profile, source.callee))
        return; /* its time may as well be a long wait, which is for `spinning` to tell */
    const struct lock_cost *lock = lock_used_by(evidence, source.site.function);
    const char *name = lock ? group_of(evidence_contention(evidence), lock)->name : NULL;
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%.0f%% of the CPU time goes to locking and unlocking%s%s%s.", pct,
                       name ? " " : "", name ?: "", say_mostly(advice, &source)),
        .evidence = say(advice, "Lock functions took %s. %s.%s", say_cost(advice, cost),
                        say_source(advice, &source), say_use(advice, lock, name)),
        .suggestion =
            "The lock is taken very often for very little work. If it guards a counter or a "
            "flag, use an atomic (atomic_fetch_add, std::atomic). Otherwise batch: let each "
            "thread work on its own data, and lock once to merge it.",
        .more = lock ? point_to_lock(advice, name) : point_to_callers(advice, source.callee),
        .site = source.site,
        .lock = name,
        .at_stake_ns = (double)cost.weight,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static bool is_held_long(const struct evidence *evidence, const struct lock_group *group,
                         const struct lock_cost *lock)
{
    if (evidence_role(group->evidence) != ROLE_CONTENTION || !lock->holders.count ||
        !lock->waiters.count || lock->contended == NOT_MEASURED ||
        group->runtime_lock == RUNTIME_LOCK_GIL)
        return false;
    return (double)lock->blame_ns >= LONG_WAIT_NS * (double)lock->contended &&
           (double)lock->blame_ns >= LEAST_BLAME_OF_RUN * evidence->duration_ns;
}

/* With the nearest name, if its own is only an offset. */
static const char *say_holder(struct advice *advice, const struct site_cost *holder)
{
    const struct site site = site_at(advice->evidence.profile, holder->location);
    const uint32_t named = named_function_of(&advice->evidence.sites, holder->stack);
    return named && named != site.function
               ? say(advice, "%s under %s", say_site(advice, site), say_function(advice, named))
               : say_site(advice, site);
}

static void add_long_section(struct advice *advice, const struct rule *rule,
                             const struct lock_cost *lock, const char *name, double pct)
{
    const struct profile *profile = advice->evidence.profile;
    const struct site_cost *holder = lock->holders.items;
    const struct site site = site_at(profile, holder->location ?: lock->waiters.items->location);
    const char *wait = say_time(advice, (double)lock->times.wait_ns);
    const char *section = holder->location
                              ? say(advice, "the section that ends in %s", say_site(advice, site))
                              : "in sections whose stacks were not recorded";
    const struct finding finding = {
        .rule = rule,
        .finding =
            holder->location
                ? say(advice,
                      "Threads waited %s for %s, which is held too long and released in %s.", wait,
                      name, say_holder(advice, holder))
                : say(advice, "Threads waited %s for %s, which is held too long.", wait, name),
        .evidence =
            say(advice,
                "There %s %s %s, the longest %s, in a run of %s. For %s of that time a known "
                "holder had the lock, and %.0f%% of that is %s.",
                lock->contended == 1 ? "was" : "were", say_count(advice, (double)lock->contended),
                lock->contended == 1 ? "wait" : "waits", say_time(advice, (double)lock->longest_ns),
                say_time(advice, advice->evidence.duration_ns),
                say_time(advice, (double)lock->blame_ns),
                100 * (double)holder->time_ns / (double)lock->blame_ns, section),
        .suggestion =
            "Move the slow work (computing, I/O, sleeping) out of the locked section: copy what "
            "it needs, unlock, then work. Or split the data so that each part has its own lock.",
        .more = point_to_lock(advice, name),
        .site = site,
        .lock = name,
        .at_stake_ns = (double)lock->blame_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

/* A busy machine stretches holds and the wait for a CPU alike, which leaves a share of this be. */
static double active_ns(struct evidence *evidence, const struct contention *contention)
{
    return evidence->cpu_ns + evidence_runqueue_ns(evidence) +
           (double)(contention->wait_ns - contention->unknown_ns);
}

static bool is_reported(const struct advice *advice, const char *name)
{
    VECTOR_EACH (finding, &advice->findings)
        if (finding->lock == name && !string_equal(finding->rule->name, "deadlock"))
            return true;
    return false;
}

static void check_long_sections(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct contention *contention = evidence_contention(evidence);
    for (size_t i = 0, found = 0; contention && i < contention->groups.count && found < MOST_LOCKS;
         i++) {
        const struct lock_cost *lock = &contention->groups.items[i];
        const struct lock_group *group = group_of(contention, lock);
        if (!is_held_long(evidence, group, lock) || is_reported(advice, group->name))
            continue;
        const double pct = 100 * (double)lock->blame_ns / active_ns(evidence, contention);
        if (pct >= rule->least_pct)
            add_long_section(advice, rule, lock, group->name, pct);
        found++;
    }
}

/* The program cannot shorten what these locks guard, only ask for them less. */
static const char *const runtime_remedies[RUNTIME_LOCK_COUNT] = {
    [RUNTIME_LOCK_STREAM] =
        "Each FILE has a lock, which every call on it takes. Give each thread a stream or buffer "
        "of its own, or format into a buffer first and write many lines with one call.",
    [RUNTIME_LOCK_HEAP] =
        "Allocate less, free memory in the thread that allocated it, or use an allocator with "
        "larger caches for each thread, such as jemalloc or mimalloc.",
    [RUNTIME_LOCK_GIL] = gil_remedy,
};

static const char *say_main_holder(struct advice *advice, const struct lock_cost *lock)
{
    const struct site_cost *holder = lock->holders.items;
    return lock->holders.count && holder->location && lock->blame_ns >= lock->times.wait_ns / 2
               ? say(advice, " For %.0f%% of it, %s held the lock.",
                     100 * fmin(1, (double)holder->time_ns / (double)lock->times.wait_ns),
                     say_holder(advice, holder))
               : "";
}

static void check_runtime_locks(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct contention *contention = evidence_contention(evidence);
    for (size_t i = 0; contention && i < contention->groups.count; i++) {
        const struct lock_cost *lock = &contention->groups.items[i];
        const struct lock_group *group = group_of(contention, lock);
        if (lock->idle || !runtime_remedies[group->runtime_lock] || !lock->waiters.count)
            continue;
        const double wait_ns = (double)lock->times.wait_ns;
        const double pct = 100 * wait_ns / active_ns(evidence, contention);
        if (pct < rule->least_pct || wait_ns < LEAST_BLAME_OF_RUN * evidence->duration_ns)
            return;
        const struct site site = site_at(evidence->profile, lock->waiters.items->location);
        const bool is_gil = group->runtime_lock == RUNTIME_LOCK_GIL;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "Threads waited %s for %s.", say_time(advice, wait_ns),
                           is_gil ? "Python's GIL" : group->name),
            .evidence = say(advice, "In a run of %s, %.0f%% of that wait was in %s.%s",
                            say_time(advice, evidence->duration_ns),
                            100 * (double)lock->waiters.items->time_ns / wait_ns,
                            say_site(advice, site), is_gil ? say_main_holder(advice, lock) : ""),
            .suggestion = runtime_remedies[group->runtime_lock],
            .more = point_to_lock(advice, group->name),
            .site = site,
            .lock = group->name,
            .at_stake_ns = wait_ns,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
        return;
    }
}

const struct rule lock_rules[] = {
    {"deadlock", check_deadlock, 0, SEVERITY_CRITICAL, NEEDS(&need_locks)},
    {"spinning", check_spinning, 20, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {"short-critical-section", check_short_sections, 30, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {"runtime-lock", check_runtime_locks, 15, SEVERITY_BY_SHARE, NEEDS(&need_locks)},
    {"long-critical-section", check_long_sections, 15, SEVERITY_BY_SHARE, NEEDS(&need_locks)},
    {0},
};
