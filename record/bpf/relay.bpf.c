/* Runs in the kernel: tells what the roster's families do, and keeps their accounts. */
#include "record/bpf/relay_output.bpf.h"

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* A task's own totals, as far as they are in the sums or came before it joined. */
struct task_account {
    __u64 settled[RELAY_ACCOUNT_COUNT];
    __u32 is_open;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct task_account);
} accounts SEC(".maps");

/* A task's exit may do this while the recorder does. The differences still add up. */
static __always_inline void settle(struct task_struct *task)
{
    struct task_account *account =
        bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    struct relay_state *state = only_entry(&relay_state);
    if (!account || !state)
        return;
    const bool counts = account->is_open && state->is_counting;
    const __u64 totals[RELAY_ACCOUNT_COUNT] = {[RELAY_CPU_NS] = task->se.sum_exec_runtime,
                                               [RELAY_MINOR_FAULTS] = task->min_flt,
                                               [RELAY_MAJOR_FAULTS] = task->maj_flt};
    for (int i = 0; i < RELAY_ACCOUNT_COUNT; i++) {
        const __u64 before = __sync_lock_test_and_set(&account->settled[i], totals[i]);
        if (counts)
            __sync_fetch_and_add(&state->sums[i], totals[i] - before);
    }
    account->is_open = true;
}

static __always_inline void tell_of_task(void *context, __u32 type, struct task_struct *task)
{
    struct task_struct *running = bpf_get_current_task_btf();
    const struct relayed_task record = {
        {type}, pid_of(task), pid_of(running), tid_of(task), tid_of(running)};
    relay(context, &record, sizeof(record));
}

TRACEPOINT(task_newtask)
{
    struct task_struct *task = (void *)arguments[0];
    if (!is_followed(bpf_get_current_task_btf()))
        return 0;
    struct task_account *account =
        bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (account)
        account->is_open = true;
    tell_of_task(arguments, PERF_RECORD_FORK, task);
    return 0;
}

TRACEPOINT(task_rename)
{
    struct task_struct *task = (void *)arguments[0];
    if (!is_followed(task))
        return 0;
    const bool is_exec =
        task == bpf_get_current_task_btf() && BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
    struct relayed_name record = {
        {PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0}, pid_of(task), tid_of(task)};
    bpf_probe_read_kernel_str(record.text, sizeof(record.text), (const void *)arguments[1]);
    relay(arguments, &record, sizeof(record));
    return 0;
}

TRACEPOINT(sched_process_exit)
{
    struct task_struct *task = (void *)arguments[0];
    if (!is_followed(task))
        return 0;
    settle(task);
    stop_following(task);
    tell_of_task(arguments, PERF_RECORD_EXIT, task);
    return 0;
}

/*
 * The scheduler adds to a running task's time only at a tick or a switch. So the last stretch,
 * which is all that a short thread has, comes after its exit has been told.
 */
TRACEPOINT(sched_process_free)
{
    struct task_struct *task = (void *)arguments[0];
    if (is_in_family(task))
        settle(task);
    return 0;
}

/* The recorder runs this over all tasks. A large process may take seconds to exit. */
int on_round(struct bpf_iter__task *context);
SEC("iter/task") int on_round(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct relay_state *state = only_entry(&relay_state);
    if (!task || !state || !is_followed(task))
        return 0;
    settle(task);
    if (!state->living_tid && !(task->flags & PF_EXITING))
        state->living_tid = tid_of(task);
    return 0;
}
