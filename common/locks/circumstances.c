#include "common/locks/circumstances.h"

#include "common/locks/functions.h"
#include "common/profile/sums.h"

/* A thread that waits in one place so often is going round a loop. */
#define LEAST_ROUNDS 4
/* So many of a thread's most frequent habits are tried as the place where its loop rests. */
#define RESTS_TRIED 64
#define MOST_WAITS_A_ROUND 16

bool habit_excludes(const struct habit *habit)
{
    return habit->key.reason == WAIT_LOCK &&
           (lock_kind_excludes(habit->key.kind) || habit->sign.evidence == EVIDENCE_RUNTIME_LOCK);
}

bool habit_awaits_disk(const struct habit *habit)
{
    return !habit_has_lock(habit) &&
           (habit->faults || habit->disk_ns > habit->wait_ns / 2 ||
            name_is_listed("fsync,fdatasync,sync*,msync,fallocate,pread*,pwrite*,",
                           habit->syscall));
}

bool habit_awaits_events(const struct habit *habit)
{
    return name_is_listed("accept*,epoll_*,poll,ppoll,select,pselect6,", habit->syscall);
}

static bool awaits_input(const struct habit *habit)
{
    return habit->key.reason != WAIT_SLEEP && habit->key.reason != WAIT_JOIN &&
           !habit_awaits_disk(habit);
}

static bool is_cut(const struct profile *profile, uint32_t stack)
{
    while (stack > STACK_DAMAGED)
        stack = profile->stacks.items[stack].parent;
    return stack == STACK_TRUNCATED;
}

static void read_stacks(struct circumstances *circumstances, struct lock_catalog *catalog,
                        struct runtime_signs *signs)
{
    VECTOR_EACH (habit, &circumstances->habits->habits) {
        const struct habit_key key = habit->key;
        habit->path = call_paths_add(&circumstances->paths, key.stack);
        habit->is_cut = is_cut(catalog->sites.profile, key.stack);
        habit->site = site_of_stack(&catalog->sites, key.stack);
        habit->sign = runtime_sign_of_wait(
            signs, key.stack, key.global ? catalog->locks.items[key.global].name : NULL);
        /* Whoever reads a file under a runtime's lock waits for the file. */
        if (!habit_has_lock(habit) && habit->sign.evidence != EVIDENCE_RUNTIME_IDLE)
            habit->sign = (struct runtime_sign){0};
    }
    VECTOR_EACH (waker, &circumstances->habits->wakers)
        call_paths_add(&circumstances->paths, waker->stack);
}

/* NULL if CPU time was not sampled. */
static const struct event_sums *cpu_sums(const struct profile *profile)
{
    const sample_sums *sums = profile_sums(profile);
    for (size_t i = 0; i < MIN(profile->events.count, sums->count); i++)
        if (profile->events.items[i].is_cpu_time)
            return &sums->items[i];
    return NULL;
}

/* The thread comes back to `rest` again and again. Does its work lie on the way to the habit? */
static bool find_work(const struct call_paths *paths, const struct habit *rest, struct habit *habit)
{
    const uint32_t branch =
        path_branch(paths, path_fork(paths, rest->path, habit->path), habit->path);
    if (!branch || habit_excludes(rest) || habit_awaits_disk(rest) ||
        !branch_does_the_work(paths, branch))
        return false;
    habit->work = MAX(habit->work, branch);
    return true;
}

/* The members from `first` to before `end` are those of one thread. */
static void find_loops(struct circumstances *circumstances, uint32_t first, uint32_t end)
{
    const struct habit_member *members = circumstances->habits->members.items;
    struct habit *habits = circumstances->habits->habits.items;
    for (uint32_t i = first; i < end; i++) {
        struct habit *habit = &habits[members[i].habit];
        for (uint32_t rest = first;
             rest < MIN(end, first + RESTS_TRIED) && members[rest].count >= LEAST_ROUNDS; rest++) {
            if (find_work(&circumstances->paths, &habits[members[rest].habit], habit)) {
                habit->rounds += members[rest].count;
                break;
            }
        }
    }
}

static struct crew_time time_of_member(const struct habit *habit, uint64_t wait_ns)
{
    if (habit_excludes(habit))
        return (struct crew_time){.held_up_ns = wait_ns};
    if (!awaits_input(habit))
        return (struct crew_time){.busy_ns = wait_ns};
    return (struct crew_time){wait_ns, habit_awaits_events(habit) ? wait_ns : 0};
}

static void add_to_crews(struct circumstances *circumstances, uint32_t first, uint32_t end,
                         uint64_t cpu_ns)
{
    const struct habits *habits = circumstances->habits;
    const struct habit_member *members = habits->members.items;
    const struct thread_facts *thread = &habits->threads[members[first].thread];
    struct crew_time all = {.busy_ns = cpu_ns, .held_up_ns = thread->queued_ns};
    for (uint32_t i = first; i < end; i++) {
        const struct crew_time part =
            time_of_member(&habits->habits.items[members[i].habit], members[i].wait_ns);
        all.input_ns += part.input_ns;
        all.events_ns += part.events_ns;
        all.busy_ns += part.busy_ns;
        all.held_up_ns += part.held_up_ns;
    }
    for (uint32_t i = first; i < end; i++) {
        const struct crew_time own =
            time_of_member(&habits->habits.items[members[i].habit], members[i].wait_ns);
        struct crew_time *crew = &circumstances->crews[members[i].habit];
        crew->input_ns += all.input_ns - own.input_ns;
        crew->events_ns += all.events_ns - own.events_ns;
        crew->busy_ns += all.busy_ns - own.busy_ns;
        crew->held_up_ns += all.held_up_ns - own.held_up_ns;
        crew->signals |= thread->signals;
    }
}

static void study_threads(struct circumstances *circumstances, const struct event_sums *cpu)
{
    const struct habits *habits = circumstances->habits;
    for (uint32_t first = 0, end = 0; first < habits->members.count; first = end) {
        const uint32_t thread = habits->members.items[first].thread;
        while (end < habits->members.count && habits->members.items[end].thread == thread)
            end++;
        if (!thread)
            continue;
        find_loops(circumstances, first, end);
        add_to_crews(circumstances, first, end,
                     cpu && thread < cpu->by_thread.count ? cpu->by_thread.items[thread].weight
                                                          : 0);
    }
}

enum standing habit_standing(const struct habit *habit)
{
    if (!habit->rounds)
        return habit->is_cut ? STANDS_UNCLEAR : STANDS_BESIDE_WORK;
    return habit->count / MOST_WAITS_A_ROUND <= habit->rounds ? STANDS_AMID_WORK : STANDS_UNCLEAR;
}

/* Its first wake was about its last deed. The end of a main thread is that of the program. */
static bool woke_at_its_end(const struct habits *habits, const struct profile *profile,
                            const struct habit_waker *waker)
{
    const struct thread *thread = &profile->threads.items[waker->thread];
    const uint64_t end_ns = habits->threads[waker->thread].end_ns;
    return end_ns && thread->pid != thread->tid &&
           habits->habits.items[waker->habit].thread_count == 1 &&
           end_ns <= waker->first_ns + waker->wait_ns / 10;
}

/* Threads wait in the same way if they do so by one stack, or in one function for one global. */
static uint64_t way_of(const struct profile *profile, const struct habit *habit, uint32_t index)
{
    return habit->key.global ? key_pair(habit->key.global, site_at(profile, habit->site).function)
                             : index;
}

static void sort_out_waker(struct circumstances *circumstances, const struct habit_waker *waker,
                           bool waits_alike)
{
    struct call_paths *paths = &circumstances->paths;
    struct habit *habit = &circumstances->habits->habits.items[waker->habit];
    const uint32_t path = call_paths_add(paths, waker->stack);
    const uint32_t fork = path_fork(paths, habit->path, path);
    const uint32_t work = habit->work;
    /* Whoever is in the same work is a peer, even if it never had to wait. */
    const bool is_peer = waits_alike || (work && path_fork(paths, work, fork) == work);
    if (!is_peer && !waker->thread)
        return;
    *(is_peer ? &habit->peer_ns : &habit->other_ns) += waker->wait_ns;
    const uint32_t branch = path_branch(paths, fork, path);
    if (is_peer && branch && branch_does_the_work(paths, branch) &&
        paths->paths.items[path].own_depth > paths->paths.items[branch].own_depth)
        habit->fed_ns += waker->wait_ns;
}

static void sort_out_wakers(struct circumstances *circumstances, struct runtime_signs *signs)
{
    struct habits *habits = circumstances->habits;
    struct habit *all = habits->habits.items;
    CLEANUP(interner_deinit) struct interner ways = {0};
    VECTOR_EACH (member, &habits->members) {
        const uint64_t key[] = {member->thread,
                                way_of(signs->profile, &all[member->habit], member->habit)};
        if (member->thread)
            interner_add(&ways, key, sizeof(key));
    }
    VECTOR_EACH (waker, &habits->wakers) {
        const uint64_t key[] = {waker->thread,
                                way_of(signs->profile, &all[waker->habit], waker->habit)};
        sort_out_waker(circumstances, waker, interner_find(&ways, key, sizeof(key)) != 0);
        if (runtime_ends_thread(signs, waker->stack) ||
            woke_at_its_end(habits, signs->profile, waker))
            all[waker->habit].ending_ns += waker->wait_ns;
    }
}

void circumstances_init(struct circumstances *circumstances, struct habits *habits,
                        struct lock_catalog *catalog)
{
    *circumstances =
        (struct circumstances){habits, .crews = NEW_ARRAY(struct crew_time, habits->habits.count)};
    call_paths_init(&circumstances->paths, &catalog->sites);
    CLEANUP(runtime_signs_deinit) struct runtime_signs signs;
    runtime_signs_init(&signs, catalog->profile);
    read_stacks(circumstances, catalog, &signs);
    const struct event_sums *cpu = cpu_sums(catalog->profile);
    if (cpu && habits->habits.count)
        call_paths_weigh(&circumstances->paths, &cpu->by_stack);
    study_threads(circumstances, cpu);
    sort_out_wakers(circumstances, &signs);
}

void circumstances_deinit(struct circumstances *circumstances)
{
    call_paths_deinit(&circumstances->paths);
    free(circumstances->crews);
}
