/* Runs in the kernel: keeps the roster, and lets only those on it be sampled. */
#include "record/bpf/counts.bpf.h"
#include "record/bpf/python_maps.bpf.h"

/* The kernel keeps its helpers that read memory for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define INVITATION_LIMIT 65536

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, INVITATION_LIMIT);
    __type(key, __u32);
    __type(value, __u32);
} invited SEC(".maps");

static __always_inline void join_family(struct task_struct *task)
{
    bpf_task_storage_get(&family, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline enum invitation invitation_of(__u32 pid)
{
    const __u32 *invitation = bpf_map_lookup_elem(&invited, &pid);
    return invitation ? *invitation : 0;
}

/* Before Linux 6.2 this member is an array, with that of software events last. */
static __always_inline bool has_perf_events(struct task_struct *task)
{
    const struct task_struct___before_6_2 *old = (const void *)task;
    if (bpf_core_field_exists(old->perf_event_ctxp))
        return BPF_CORE_READ(old, perf_event_ctxp[1]);
    return BPF_CORE_READ(task, perf_event_ctxp);
}

/*
 * The recorder hears of a family's mappings through events on its threads, or the relay. That ends
 * for a thread that exits or runs a setuid program, which must then not be sampled either.
 */
static __always_inline bool is_heard_of(struct task_struct *task, const struct roster_rules *rules)
{
    return rules->is_relayed ? is_followed(task) : has_perf_events(task);
}

static __always_inline bool is_sampled(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    return rules && is_on_roster(task, rules) &&
           (rules->scope != ROSTER_FAMILIES || is_heard_of(task, rules));
}

/* Runs when a CPU's event is due. Unless it returns 1, the kernel writes nothing. */
int filter_sample(void *context);
SEC("perf_event") int filter_sample(void *context)
{
    const bool wanted = is_sampled(bpf_get_current_task_btf());
    count_from_now(wanted);
    if (wanted)
        bpf_tail_call(context, &python_sampler, 0);
    return wanted;
}

int watch_sample(void *context);
SEC("perf_event") int watch_sample(void *context)
{
    bpf_tail_call(context, &python_sampler, 0);
    return 1;
}

/* Attached only if there are hardware counters. */
int count_at_switch(__u64 *arguments);
SEC("tp_btf/sched_switch") int count_at_switch(__u64 *arguments)
{
    count_from_now(is_sampled((void *)arguments[2]));
    return 0;
}

TRACEPOINT(task_newtask)
{
    if (is_in_family(bpf_get_current_task_btf()))
        join_family((void *)arguments[0]);
    return 0;
}

TRACEPOINT(sched_process_exec)
{
    struct task_struct *task = (void *)arguments[0];
    const __u32 pid = pid_of(task);
    if (invitation_of(pid) == INVITED_FROM_EXEC) {
        bpf_map_delete_elem(&invited, &pid);
        join_family(task);
        count_from_now(true);
    }
    const struct roster_rules *rules = only_entry(&roster_rules);
    if (rules && !is_heard_of(task, rules))
        bpf_task_storage_delete(&family, task);
    return 0;
}

static __always_inline void learn_namespace(struct roster_rules *rules)
{
    struct task_struct *recorder = bpf_get_current_task_btf();
    const struct pid *pid = BPF_CORE_READ(recorder, thread_pid);
    rules->pid_level = BPF_CORE_READ(pid, level);
    const struct upid *number = number_at(pid, rules->pid_level);
    rules->pid_namespace = (__u64)BPF_CORE_READ(number, ns);
}

/* The recorder runs this over all tasks. */
int on_census(struct bpf_iter__task *context);
SEC("iter/task") int on_census(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct roster_rules *rules = only_entry(&roster_rules);
    if (!task || !rules)
        return 0;
    if (!rules->pid_namespace)
        learn_namespace(rules);
    if (invitation_of(pid_of(task)) == INVITED_NOW)
        join_family(task);
    return 0;
}
