#include "record/locks/kernel/feed.h"

#include "record/locks/trace/syscalls.h"

#include <errno.h>

#define REMEMBERED_LIMIT 65536
#define NAME_LIMIT 4096

void feed_init(struct feed *feed, struct session *session, struct capture *capture,
               uint64_t clock_offset_ns)
{
    *feed = (struct feed){session,
                          capture,
                          capture_machine(capture),
                          capture_sites(capture),
                          clock_offset_ns,
                          .until_ns = UINT64_MAX};
}

void feed_deinit(struct feed *feed)
{
    paths_deinit(&feed->paths);
    id_map_deinit(&feed->waker_by_tid);
    interner_deinit(&feed->names);
}

bool feed_forget_if_full(struct feed *feed)
{
    if (MAX(feed->paths.facts.count, feed->waker_by_tid.count) < REMEMBERED_LIMIT)
        return false;
    id_map_clear(&feed->waker_by_tid);
    paths_deinit(&feed->paths);
    return true;
}

static uint64_t time_of(const struct feed *feed, uint64_t clock_ns)
{
    return MAX(feed->from_ns, session_time_ns(feed->session, clock_ns + feed->clock_offset_ns));
}

/* Stacks. */

static void learn_wait(struct feed *feed, struct kernel_path path, uint32_t stack)
{
    struct path_facts *facts = paths_add(&feed->paths, path);
    facts->stack = stack;
    facts->reading = sites_read_stack(feed->sites);
}

static void learn_stack(struct feed *feed, const struct kernel_event *event,
                        const struct raw_stack *raw)
{
    const uint32_t stack = capture_unwind(feed->capture, raw);
    if (!stack)
        return;
    sites_note_runtime(feed->sites, event->pid);
    if (event->returned.sampled)
        learn_wait(feed, event->returned.stay.path, stack);
    if (event->kind == KERNEL_EVENT_WAKES)
        paths_add(&feed->paths, event->stay.path)->stack = sites_of_release(feed->sites, stack);
    else if (event->stay.path.coarse)
        learn_wait(feed, event->stay.path, stack);
}

/* The tracker takes the first address for a pc, and here it too is one to return to. */
static uint32_t kernel_stack_of(struct feed *feed, const struct kernel_event *event)
{
    uint64_t frames[KERNEL_FRAME_LIMIT];
    const size_t size = MIN(event->returned.frame_count, KERNEL_FRAME_LIMIT) * sizeof(frames[0]);
    if (!size)
        return 0;
    memcpy(frames, event->frames, size);
    frames[0]--;
    return capture_kernel_stack(feed->capture, (struct bytes){(const uint8_t *)frames, size});
}

/* Sites. */

static void describe_entry(struct wait_site *site, uint32_t pid, const struct kernel_stay *stay)
{
    if (stay->syscall == KERNEL_NO_SYSCALL) {
        const bool faulted = !(stay->flags & (KERNEL_STAY_PREEMPTED | KERNEL_STAY_STOPPED));
        site->manner.entry = faulted ? ENTRY_PAGE_FAULT : ENTRY_INTERRUPT;
        return;
    }
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = {0};
    for (size_t i = 0; i < KERNEL_ARGUMENT_COUNT; i++)
        arguments[1 + i] = stay->arguments[i];
    const char *name = syscall_name(stay->syscall);
    syscall_describe(&(struct syscall_state){name, arguments}, pid, site);
    /* The journal's own thread does the writing for such a call, and ends its wait. */
    site->awaits_disk |= stay->flags & KERNEL_STAY_UNINTERRUPTIBLE && name && strstr(name, "sync");
}

/* `facts` may be NULL outside a futex wait. */
static struct wait_site site_of(struct feed *feed, uint32_t pid, const struct kernel_stay *stay,
                                const struct path_facts *facts, const struct futex_call *call)
{
    const bool sleeps = !(stay->flags & KERNEL_STAY_PREEMPTED);
    struct wait_site site = {sleeps ? WAIT_OTHER : WAIT_RUNQUEUE,
                             .stack = facts ? facts->stack : 0};
    if (facts && (call || sleeps))
        site = sites_of_reading(feed->sites, facts->reading, pid, facts->stack, call);
    site.manner.kernel_stack = facts ? facts->kernel_stack : 0;
    if (call)
        return site;
    site.awaits_disk = stay->flags & KERNEL_STAY_FOR_DISK;
    describe_entry(&site, pid, stay);
    if (site.reason == WAIT_OTHER && stay->flags & KERNEL_STAY_UNINTERRUPTIBLE)
        site.reason = WAIT_IO;
    return site;
}

static void set_site(struct feed *feed, struct task task, const struct kernel_stay *stay,
                     uint64_t time_ns)
{
    const struct path_facts *facts = paths_find(&feed->paths, stay->path);
    const struct futex_call *call = machine_current_call(feed->machine, task.tid);
    if (facts || !call)
        machine_set_site(feed->machine, task, time_ns, site_of(feed, task.pid, stay, facts, call));
}

static void amend_site(struct feed *feed, const struct kernel_event *event)
{
    const struct kernel_stay *stay = &event->returned.stay;
    struct path_facts *facts = paths_find(&feed->paths, stay->path);
    if (!facts)
        return;
    if (event->returned.frame_count)
        facts->kernel_stack = kernel_stack_of(feed, event);
    const struct futex_call *call = machine_current_call(feed->machine, event->tid);
    machine_amend_site(feed->machine, event->tid, site_of(feed, event->pid, stay, facts, call));
}

/* Wakers. */

static struct waker recorded_waker(const struct feed *feed, uint32_t pid, uint32_t thread,
                                   struct kernel_path path)
{
    const struct path_facts *facts = paths_find(&feed->paths, path);
    return (struct waker){WAKER_THREAD, thread, facts ? facts->stack : 0, pid};
}

static const char *name_of(struct feed *feed, const struct kernel_waking *waking)
{
    char name[KERNEL_NAME_BYTES + 1] = "";
    memcpy(name, waking->name, KERNEL_NAME_BYTES);
    const bool fits =
        feed->names.keys.count < NAME_LIMIT || interner_find(&feed->names, name, strlen(name));
    return fits ? interner_string(&feed->names, name) : NULL;
}

static struct waker waker_of(struct feed *feed, const struct kernel_waking *waking)
{
    switch (waking->waker) {
    case KERNEL_WAKER_RECORDED:
        return recorded_waker(feed, waking->pid, id_map_get(&feed->waker_by_tid, waking->tid),
                              waking->path);
    case KERNEL_WAKER_OUTSIDE:
        return (struct waker){WAKER_PROCESS, .pid = waking->pid, .name = name_of(feed, waking)};
    case KERNEL_WAKER_KERNEL_THREAD:
        return (struct waker){WAKER_KERNEL, .name = name_of(feed, waking)};
    case KERNEL_WAKER_TIMER:
    case KERNEL_WAKER_TIMEOUT:
        return (struct waker){WAKER_TIMER};
    case KERNEL_WAKER_DISK:
        return (struct waker){WAKER_DISK};
    case KERNEL_WAKER_NETWORK:
        return (struct waker){WAKER_NETWORK};
    default:
        return (struct waker){WAKER_KERNEL};
    }
}

/* Events. */

/* The waker has moved on since, so the machine is not told which thread's call this was. */
static void feed_return(struct feed *feed, struct task task, const struct kernel_event *event)
{
    const struct kernel_return *returned = &event->returned;
    if (returned->sampled || returned->frame_count)
        amend_site(feed, event);
    const uint64_t woken_ns = time_of(feed, returned->waking.clock_ns);
    if (returned->waking.waker && !(returned->stay.flags & KERNEL_STAY_PREEMPTED) &&
        woken_ns <= feed->until_ns) {
        machine_waking(feed->machine, task.tid, woken_ns, waker_of(feed, &returned->waking), 0);
        if (returned->waking.waker == KERNEL_WAKER_TIMEOUT)
            machine_time_out(feed->machine, task.tid);
    }
    const uint64_t back_ns = time_of(feed, returned->clock_ns);
    if (returned->clock_ns && back_ns <= feed->until_ns)
        machine_switch_in(feed->machine, task, back_ns, returned->cpu);
}

static struct futex_call call_of(const struct kernel_futex_call *call)
{
    return futex_call_from(call->address, call->operation, call->value, call->timed);
}

/* The one that is still open goes the usual way, as the rest of the event may continue it. */
static void feed_races(struct feed *feed, struct task task, const struct kernel_races *races)
{
    const struct futex_call call = call_of(&races->call);
    const struct kernel_stay stay = {races->path};
    const struct path_facts *facts = paths_find(&feed->paths, races->path);
    if (races->count) {
        const struct wait_site site =
            facts ? site_of(feed, task.pid, &stay, facts, &call) : (struct wait_site){0};
        struct lost_races lost = {call, facts ? &site : NULL, .held_ns = races->held_ns};
        for (size_t i = 0; i < MIN(races->count, KERNEL_RACE_LIMIT); i++)
            lengths_add(&lost.lengths, races->lengths_ns[i]);
        machine_add_races(feed->machine, task, time_of(feed, races->first_ns), &lost);
    }
    if (!races->open_end_ns)
        return;
    const uint64_t end_ns = time_of(feed, races->open_end_ns);
    machine_futex_enter(feed->machine, task, time_of(feed, races->call.clock_ns), call);
    set_site(feed, task, &stay, end_ns);
    machine_futex_exit(feed->machine, task, end_ns, -EAGAIN);
}

static bool has_races(const struct kernel_event *event)
{
    return event->races.count || event->races.open_end_ns;
}

static void feed_leaving(struct feed *feed, struct task task, const struct kernel_stay *stay,
                         uint64_t time_ns)
{
    set_site(feed, task, stay, time_ns);
    machine_switch_out(feed->machine, task, time_ns, stay->flags & KERNEL_STAY_PREEMPTED);
}

static void begin_sum(struct feed *feed, uint32_t pid, const struct kernel_sum *told,
                      struct stay_sum *sum)
{
    const struct path_facts *facts = paths_find(&feed->paths, told->stay.path);
    *sum = (struct stay_sum){site_of(feed, pid, &told->stay, facts, NULL),
                             .preempted = told->stay.flags & KERNEL_STAY_PREEMPTED,
                             .runqueue_ns = told->runqueue_ns};
    if (sum->preempted)
        return;
    sum->waker = waker_of(feed, &told->waking);
    sum->timed_out = told->waking.waker == KERNEL_WAKER_TIMEOUT;
}

static void feed_sums(struct feed *feed, struct task task, const struct kernel_sums *told)
{
    struct stay_sum sums[KERNEL_SUM_LIMIT];
    const size_t sum_count = MIN(told->sum_count, KERNEL_SUM_LIMIT);
    for (size_t i = 0; i < sum_count; i++)
        begin_sum(feed, task.pid, &told->sums[i], &sums[i]);
    for (size_t i = 0; i < MIN(told->count, KERNEL_SUMMED_LIMIT); i++) {
        const size_t index = told->lengths[i] >> KERNEL_SUMMED_LENGTH_BITS;
        const uint64_t length_ns = told->lengths[i] % (1U << KERNEL_SUMMED_LENGTH_BITS);
        if (index < sum_count)
            lengths_add(&sums[index].lengths, length_ns);
    }
    const uint64_t until_ns = MIN(time_of(feed, told->until_ns), feed->until_ns);
    machine_add_sums(feed->machine, task,
                     &(struct stay_sums){sums, sum_count, until_ns, told->first_cpu, told->last_cpu,
                                         told->migrations});
    if (told->left_ns && time_of(feed, told->left_ns) <= feed->until_ns)
        feed_leaving(feed, task, &told->stay, time_of(feed, told->left_ns));
}

static void feed_present(struct feed *feed, struct task task, const struct kernel_event *event,
                         uint64_t time_ns)
{
    const struct kernel_stay *stay = &event->stay;
    if (event->kind == KERNEL_EVENT_WAKES || event->kind == KERNEL_EVENT_EXITS)
        id_map_set(&feed->waker_by_tid, task.tid, task.thread);
    if (event->kind == KERNEL_EVENT_LEAVES) {
        feed_leaving(feed, task, stay, time_ns);
    } else if (event->kind == KERNEL_EVENT_DEPARTS) {
        machine_depart(feed->machine, task, time_ns);
    } else if (event->kind == KERNEL_EVENT_BEGINS_SUMS) {
        machine_await_sums(feed->machine, task, time_ns, (uint32_t)event->number);
    } else if (event->kind == KERNEL_EVENT_WAKES) {
        machine_waking(feed->machine, (uint32_t)event->number, time_ns,
                       recorded_waker(feed, task.pid, task.thread, stay->path), task.tid);
        if (event->ends_call)
            machine_futex_exit(feed->machine, task, time_ns, 1);
    } else if (event->kind == KERNEL_EVENT_FUTEX_ENDS) {
        if (stay->path.coarse && machine_current_call(feed->machine, task.tid))
            set_site(feed, task, stay, time_ns);
        machine_futex_exit(feed->machine, task, time_ns, event->number);
    }
}

void feed_event(struct feed *feed, const struct kernel_event *event, uint64_t time_ns,
                const struct raw_stack *stack)
{
    struct task task;
    if (!capture_task(feed->capture, event->pid, event->tid, &task))
        return;
    session_count_syscalls(feed->session, event->syscall_count);
    session_count_summed_stays(feed->session, event->sums.count);
    if (stack)
        learn_stack(feed, event, stack);
    if (machine_awaited_batch(feed->machine, task.tid))
        feed_sums(feed, task, &event->sums);
    if (has_races(event))
        feed_races(feed, task, &event->races);
    if (event->returned.clock_ns)
        feed_return(feed, task, event);
    const struct kernel_futex_call *call = &event->call;
    if (call->clock_ns)
        machine_futex_enter(feed->machine, task, time_of(feed, call->clock_ns), call_of(call));
    feed_present(feed, task, event, time_ns);
}

/* A later batch than the awaited one follows events that are still in the rings. */
void feed_untold_sums(struct feed *feed, const struct kernel_event *event)
{
    struct task task;
    if (event->sums.batch &&
        event->sums.batch == machine_awaited_batch(feed->machine, event->tid) &&
        capture_task(feed->capture, event->pid, event->tid, &task))
        feed_sums(feed, task, &event->sums);
}

/* The start of a stay that ended later may still be in the rings. */
void feed_untold_return(struct feed *feed, const struct kernel_event *event)
{
    struct task task;
    if (event->returned.clock_ns && time_of(feed, event->returned.clock_ns) < feed->drained_ns &&
        machine_knows(feed->machine, event->tid) &&
        capture_task(feed->capture, event->pid, event->tid, &task))
        feed_return(feed, task, event);
}

void feed_untold(struct feed *feed, const struct kernel_event *event)
{
    struct task task;
    feed_untold_sums(feed, event);
    if (!machine_knows(feed->machine, event->tid) ||
        !capture_task(feed->capture, event->pid, event->tid, &task))
        return;
    if (has_races(event) && time_of(feed, event->races.first_ns) <= feed->until_ns)
        feed_races(feed, task, &event->races);
    feed_return(feed, task, event);
}
