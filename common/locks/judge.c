#include "common/locks/judge.h"

#include "common/locks/functions.h"
#include "common/locks/precedents.h"
#include "common/locks/wrappers.h"

/* Shorter waits may be nothing but the time that it takes to wake up. */
#define LEAST_RESTING_NS (10 * NS_PER_MS)
#define MOST_RESULTS 4
#define LEAST_POOL 3

/* One habit on trial. */
struct trial {
    const struct habit *habit;
    const struct crew_time *crew;
    enum standing standing;
    uint32_t measures;
    bool signals_are_counted;
    uint64_t ended_ns; /* of the waits that are not open */
    uint64_t known_ns; /* the part of it whose waker is known */
};

static bool is_most(uint64_t part, uint64_t whole)
{
    return part > whole / 2;
}

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
    return part && part >= whole - whole / 5;
}

static bool recurs(const struct habit *habit)
{
    return habit->count > 2 * (uint64_t)MAX(habit->thread_count, 1);
}

/* For at least so long some thread had what the others waited for. */
static uint64_t least_held_ns(const struct habit *habit)
{
    return habit->wait_ns / MAX(habit->thread_count, 2);
}

/*
 * Followers queue for the right to await the next request, which one leader has at a time. So their
 * threads await input for as long as they wait in turn, and never two at once.
 */
static bool may_follow_leader(const struct trial *trial, uint64_t input_ns)
{
    const uint64_t span_ns = trial->habit->to_ns - trial->habit->from_ns;
    return is_most(input_ns, least_held_ns(trial->habit)) && input_ns <= span_ns + span_ns / 4;
}

static bool follows_leader(const struct trial *trial, uint64_t input_ns)
{
    const struct habit *habit = trial->habit;
    return trial->standing == STANDS_BESIDE_WORK && may_follow_leader(trial, input_ns) &&
           (!is_most(trial->crew->busy_ns, least_held_ns(habit)) ||
            is_nearly_all(input_ns, habit->to_ns - habit->from_ns));
}

static uint64_t time_elsewhere_ns(const struct trial *trial)
{
    return trial->crew->input_ns + trial->crew->busy_ns + trial->crew->held_up_ns;
}

/* A lock has a holder, so its threads cannot all wait for it nearly all of the time. */
static bool has_no_holder(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    return trial->measures & MEASURES_OFF_CPU &&
           habit->wait_ns / MAX(habit->count, 1) >= LEAST_RESTING_NS &&
           time_elsewhere_ns(trial) + habit->runqueue_ns < least_held_ns(habit) / 2;
}

static enum role_evidence judge_mutex(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    if (habit->sign.evidence == EVIDENCE_RUNTIME_LOCK && habit->key.kind != LOCK_MUTEX)
        return EVIDENCE_RUNTIME_LOCK;
    const bool takes_turns = recurs(habit) && is_nearly_all(habit->peer_ns, trial->known_ns);
    return takes_turns && follows_leader(trial, trial->crew->events_ns) ? EVIDENCE_FOLLOWER
                                                                        : EVIDENCE_EXCLUSION;
}

/* Peers wake it, but nothing shows it to be amid their work: a lock, or a pool that feeds itself?
 */
static enum role_evidence judge_handover_in_loop(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    if (!habit_has_lock(habit))
        return trial->standing == STANDS_BESIDE_WORK ? EVIDENCE_BESIDE_WORK : EVIDENCE_NONE;
    if (has_no_holder(trial))
        return EVIDENCE_NO_HOLDER;
    if (follows_leader(trial, trial->crew->input_ns))
        return EVIDENCE_FOLLOWER;
    const bool held_for_unseen_cause = !(trial->measures & MEASURES_OFF_CPU) &&
                                       !is_most(trial->crew->busy_ns, least_held_ns(habit));
    if (!is_nearly_all(habit->peer_ns, trial->known_ns) || held_for_unseen_cause ||
        may_follow_leader(trial, trial->crew->input_ns) || is_most(habit->fed_ns, habit->peer_ns))
        return EVIDENCE_NONE;
    return EVIDENCE_HANDOVER;
}

/* Each of its threads waited about once, so there is no loop to stand in. */
static enum role_evidence judge_rare_wait(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    const uint64_t each_ns = habit->wait_ns / MAX(habit->thread_count, 1);
    if (is_most(habit->open_ns, habit->wait_ns))
        return EVIDENCE_NEVER_WOKEN;
    /* Waiters for a lock would have woken each other. */
    const bool woken_together = habit->thread_count >= LEAST_POOL && !habit->peer_ns &&
                                is_nearly_all(habit->other_ns, trial->ended_ns);
    const bool lasted = habit->key.reason != WAIT_LOCK && each_ns > habit->longest_run_ns / 4;
    if (!(lasted || woken_together) ||
        !is_nearly_all(habit->wait_ns,
                       habit->wait_ns + time_elsewhere_ns(trial) - trial->crew->held_up_ns))
        return EVIDENCE_NONE;
    /* A main thread may as well await the result of all the others. */
    return habit->of_main_thread && habit->other_ns && !habit_awaits_events(habit)
               ? EVIDENCE_NONE
               : EVIDENCE_LIFELONG;
}

static enum role_evidence judge_amid_work(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    /* A wait with a short timeout may try many times before a peer wakes it. */
    if (is_most(habit->peer_ns, trial->known_ns - habit->timer_ns) &&
        habit->peer_ns >= trial->known_ns / 10)
        return EVIDENCE_HANDOVER;
    if (is_most(habit->other_ns, trial->known_ns))
        return recurs(habit) || !habit_has_lock(habit) ? EVIDENCE_REPLY : EVIDENCE_NONE;
    return habit_has_lock(habit) || habit->key.reason == WAIT_OTHER ? EVIDENCE_NONE
                                                                    : EVIDENCE_AMID_WORK;
}

static enum role_evidence judge_without_wakers(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    if (!recurs(habit))
        return judge_rare_wait(trial);
    if (habit->key.reason == WAIT_IO)
        return EVIDENCE_BESIDE_WORK;
    const bool is_signalled = habit->key.kind == LOCK_COND || habit->key.kind == LOCK_SEMAPHORE;
    return is_signalled && trial->signals_are_counted && habit->thread_count &&
                   !trial->crew->signals
               ? EVIDENCE_PRODUCER
               : EVIDENCE_NONE;
}

/* A condition, a semaphore, a bare futex or a descriptor, any of which may serve any end. */
static enum role_evidence judge_by_wakers(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    if (is_most(habit->ending_ns, trial->known_ns))
        return EVIDENCE_JOIN;
    if (trial->standing == STANDS_AMID_WORK)
        return judge_amid_work(trial);
    if (habit->count && habit->open_count == habit->count)
        return EVIDENCE_NEVER_WOKEN;
    if (trial->known_ns <= trial->ended_ns / 10)
        return trial->standing == STANDS_UNCLEAR ? EVIDENCE_NONE : judge_without_wakers(trial);
    if (is_most(habit->timer_ns, trial->known_ns))
        return habit->peer_ns > trial->known_ns / 10 ? EVIDENCE_NONE : EVIDENCE_TIMER;
    if (is_most(habit->peer_ns, trial->known_ns))
        return recurs(habit) ? judge_handover_in_loop(trial) : judge_rare_wait(trial);
    /* A main thread that waits a few times may be collecting results. */
    if (habit->count <= MAX(habit->thread_count, habit->of_main_thread ? MOST_RESULTS : 1))
        return judge_rare_wait(trial);
    return trial->standing == STANDS_UNCLEAR ? EVIDENCE_NONE : EVIDENCE_PRODUCER;
}

static enum role_evidence judge(const struct trial *trial)
{
    const struct habit *habit = trial->habit;
    if (habit_excludes(habit))
        return judge_mutex(trial);
    if (habit->sign.evidence)
        return habit->sign.evidence;
    if (habit->key.reason == WAIT_SLEEP)
        return EVIDENCE_SLEEP;
    if (habit->key.reason == WAIT_JOIN || habit->key.kind == LOCK_BARRIER)
        return EVIDENCE_JOIN;
    if (habit_awaits_disk(habit))
        return EVIDENCE_DISK;
    if (name_is_listed("write*,send*,connect,", habit->syscall))
        return EVIDENCE_OUTPUT;
    /* Without a stack, waits of every sort are mixed. */
    if (habit->key.reason == WAIT_OTHER ||
        (habit->key.stack <= STACK_DAMAGED && !habit->key.global))
        return habit->count && habit->open_count == habit->count ? EVIDENCE_NEVER_WOKEN
                                                                 : EVIDENCE_NONE;
    return judge_by_wakers(trial);
}

static enum role_evidence as_told(const struct query *query, uint32_t stack)
{
    if (stack_matches(query, query->contended_functions, stack))
        return EVIDENCE_TOLD_CONTENDED;
    return stack_matches(query, query->idle_functions, stack) ? EVIDENCE_TOLD_IDLE : EVIDENCE_NONE;
}

void judge_habits(struct habits *habits, struct lock_catalog *catalog)
{
    CLEANUP(circumstances_deinit) struct circumstances circumstances;
    circumstances_init(&circumstances, habits, catalog);
    for (size_t i = 0; i < habits->habits.count; i++) {
        struct habit *habit = &habits->habits.items[i];
        const struct trial trial = {
            .habit = habit,
            .crew = &circumstances.crews[i],
            .standing = habit_standing(habit),
            .measures = catalog->measures,
            .signals_are_counted = habits->signals_are_counted,
            .ended_ns = habit->wait_ns - habit->open_ns,
            .known_ns = habit->timer_ns + habit->disk_ns + habit->outside_ns + habit->peer_ns +
                        habit->other_ns,
        };
        habit->evidence = as_told(catalog->query, habit->key.stack) ?: judge(&trial);
    }
    follow_precedents(&circumstances);
    step_over_wrappers(habits, &catalog->sites);
}
