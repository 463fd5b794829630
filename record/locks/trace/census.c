#include "record/locks/trace/census.h"

#include "record/locks/trace/procfs.h"

#include <unistd.h>

#define STACK_COST_NS (100 * NS_PER_US)
#define STACK_BURST_NS (200 * NS_PER_MS)
#define KERNEL_TID_LIMIT (1 << 20)

enum {
    VERDICT_COUNTS = 1,
    VERDICT_IGNORED
};

void census_init(struct census *census, struct tracker *tracker, enum target_kind target)
{
    *census = (struct census){.tracker = tracker,
                              .sees_everyone = target == TARGET_SYSTEM || target == TARGET_CGROUP,
                              .is_system = target == TARGET_SYSTEM,
                              .own_pid = (uint32_t)getpid()};
}

void census_deinit(struct census *census)
{
    id_map_deinit(&census->verdict_by_pid);
    id_map_deinit(&census->alive);
    id_map_deinit(&census->tid_by_kernel_tid);
}

/* The kernel's own threads, which are idle nearly always, are kthreadd and its children. */
static bool is_ignored(struct census *census, uint32_t pid)
{
    uint32_t verdict = id_map_get(&census->verdict_by_pid, pid);
    if (!verdict) {
        const struct task leader = {pid, pid};
        const bool ignored = pid == census->own_pid ||
                             ((pid == 2 || procfs_status_number(leader, "PPid") == 2) &&
                              procfs_status_number((struct task){2, 2}, "PPid") == 0 &&
                              procfs_status_number((struct task){2, 2}, "VmSize") == NOT_MEASURED);
        verdict = ignored ? VERDICT_IGNORED : VERDICT_COUNTS;
        id_map_set(&census->verdict_by_pid, pid, verdict);
    }
    return verdict == VERDICT_IGNORED;
}

bool census_task(struct census *census, uint32_t pid, uint32_t tid, struct task *task)
{
    /* The idle task and those of other namespaces are 0; one that is past its exit is -1. */
    if ((int32_t)pid <= 0 || (int32_t)tid <= 0 ||
        (census->sees_everyone && is_ignored(census, pid)))
        return false;
    *task = (struct task){pid, tid, tracker_thread(census->tracker, pid, tid)};
    return true;
}

static void count_alive(void *context, UNUSED uint32_t pid, uint32_t tid)
{
    id_map_set(context, tid, 1);
}

const struct id_map *census_take(struct census *census)
{
    id_map_clear(&census->verdict_by_pid);
    id_map_clear(&census->alive);
    tracker_each_thread(census->tracker, count_alive, &census->alive);
    return &census->alive;
}

bool census_has(const struct census *census, uint32_t tid)
{
    return census->is_system || id_map_get(&census->alive, tid);
}

void census_learn_tid(struct census *census, uint32_t kernel_tid, uint32_t tid)
{
    census->renumbered |= kernel_tid != tid;
    if (census->tid_by_kernel_tid.count >= KERNEL_TID_LIMIT)
        id_map_clear(&census->tid_by_kernel_tid);
    if (census->renumbered)
        id_map_set(&census->tid_by_kernel_tid, kernel_tid, tid);
}

uint32_t census_tid(const struct census *census, uint32_t kernel_tid)
{
    return census->renumbered ? id_map_get(&census->tid_by_kernel_tid, kernel_tid) : kernel_tid;
}

bool census_allow_stack(struct census *census, uint32_t tid, uint64_t time_ns)
{
    uint64_t *spent_until_ns = &census->budget_spent_until_ns[tid % STACK_BUDGET_SLOTS];
    if (*spent_until_ns > time_ns + STACK_BURST_NS)
        return false;
    *spent_until_ns = MAX(*spent_until_ns, time_ns) + STACK_COST_NS;
    return true;
}
