/* Runs in the kernel: passes on the records about the roster's families, and keeps their accounts.
 */
#include "record/bpf/relay_protocol.h"
#include "record/bpf/roster.bpf.h"

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define PROT_EXEC 0x4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct perf_event {
    struct perf_event_attr attr;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_pgoff;
};

/* These also hold the records' first fields, but some kernels fill those in only later. */
struct perf_task_event {
    struct task_struct *task;
};

struct perf_comm_event {
    struct task_struct *task;
    char *comm;
};

struct perf_mmap_event {
    struct vm_area_struct *vma;
    const char *file_name;
    int maj, min;
    __u64 ino, ino_generation;
    __u32 prot, flags;
};

#pragma clang attribute pop

struct relay_state state;

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} relayed SEC(".maps");

/* The functions below are called with preemption off. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, union relayed_record);
} scratch SEC(".maps");

/* A task's own totals, as far as they are in the sums or came before it joined. */
struct task_account {
    __u64 settled[RELAY_COUNT_COUNT];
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
    if (!account)
        return;
    const bool counts = account->is_open && state.is_counting;
    const __u64 totals[RELAY_COUNT_COUNT] = {[RELAY_CPU_NS] = task->se.sum_exec_runtime,
                                             [RELAY_MINOR_FAULTS] = task->min_flt,
                                             [RELAY_MAJOR_FAULTS] = task->maj_flt};
    for (int i = 0; i < RELAY_COUNT_COUNT; i++) {
        const __u64 before = __sync_lock_test_and_set(&account->settled[i], totals[i]);
        if (counts)
            __sync_fetch_and_add(&state.sums[i], totals[i] - before);
    }
    account->is_open = true;
}

TRACEPOINT(task_newtask)
{
    if (!is_followed(bpf_get_current_task_btf()))
        return 0;
    struct task_account *account =
        bpf_task_storage_get(&accounts, (void *)arguments[0], 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (account)
        account->is_open = true;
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
    if (!task || !is_followed(task))
        return 0;
    settle(task);
    if (!state.living_tid && !(task->flags & PF_EXITING))
        state.living_tid = tid_of(task);
    return 0;
}

/* The kernel calls such a function with each event that may want a record, and that record. */
#define RECORD_WRITER(name)          \
    int on_##name(__u64 *arguments); \
    SEC("fentry/" #name) int on_##name(__u64 *arguments)

/* NULL unless it is for our bell, and the running task is one of ours. */
static __always_inline union relayed_record *record_for(const struct perf_event *event)
{
    return event->attr.config1 == state.bell_mark && is_followed(bpf_get_current_task_btf())
               ? only_entry(&scratch)
               : 0;
}

static __always_inline void relay(void *context, union relayed_record *record, __u64 size)
{
    bpf_perf_event_output(context, &relayed, BPF_F_CURRENT_CPU, record, size);
}

/* An exit is also told of a task that goes on as a setuid program. */
RECORD_WRITER(perf_event_task_output)
{
    union relayed_record *record = record_for((void *)arguments[0]);
    if (!record)
        return 0;
    const struct perf_task_event *change = (void *)arguments[1];
    struct task_struct *task = BPF_CORE_READ(change, task), *running = bpf_get_current_task_btf();
    record->header =
        (struct perf_event_header){task == running ? PERF_RECORD_EXIT : PERF_RECORD_FORK};
    record->task.pid = pid_of(task);
    record->task.tid = tid_of(task);
    record->task.parent_pid = pid_of(running);
    record->task.parent_tid = tid_of(running);
    if (record->header.type == PERF_RECORD_EXIT) {
        settle(running);
        stop_following(running);
    }
    relay(arguments, record, sizeof(record->task));
    return 0;
}

RECORD_WRITER(perf_event_comm_output)
{
    union relayed_record *record = record_for((void *)arguments[0]);
    if (!record)
        return 0;
    const struct perf_comm_event *change = (void *)arguments[1];
    struct task_struct *task = BPF_CORE_READ(change, task);
    const bool is_exec =
        task == bpf_get_current_task_btf() && BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
    record->header =
        (struct perf_event_header){PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0};
    record->name.pid = pid_of(task);
    record->name.tid = tid_of(task);
    bpf_probe_read_kernel_str(record->name.text, RELAYED_NAME_BYTES, BPF_CORE_READ(change, comm));
    relay(arguments, record, sizeof(record->name));
    return 0;
}

RECORD_WRITER(perf_event_mmap_output)
{
    union relayed_record *record = record_for((void *)arguments[0]);
    const struct perf_mmap_event *mapping = (void *)arguments[1];
    if (!record || !(BPF_CORE_READ(mapping, prot) & PROT_EXEC))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    record->header = (struct perf_event_header){.type = PERF_RECORD_MMAP2};
    record->mapping.pid = pid_of(task);
    record->mapping.tid = tid_of(task);
    const struct vm_area_struct *area = BPF_CORE_READ(mapping, vma);
    record->mapping.start = BPF_CORE_READ(area, vm_start);
    record->mapping.size = BPF_CORE_READ(area, vm_end) - record->mapping.start;
    record->mapping.file_offset = BPF_CORE_READ(area, vm_pgoff) * state.page_bytes;
    record->mapping.device_major = BPF_CORE_READ(mapping, maj);
    record->mapping.device_minor = BPF_CORE_READ(mapping, min);
    record->mapping.inode = BPF_CORE_READ(mapping, ino);
    record->mapping.generation = BPF_CORE_READ(mapping, ino_generation);
    record->mapping.protection = BPF_CORE_READ(mapping, prot);
    record->mapping.flags = BPF_CORE_READ(mapping, flags);
    const long length = bpf_probe_read_kernel_str(record->mapping.path, RELAYED_PATH_BYTES,
                                                  BPF_CORE_READ(mapping, file_name));
    __u64 size = offsetof(union relayed_record, mapping.path) + length;
    barrier_var(size);
    if (size <= sizeof(*record))
        relay(arguments, record, size);
    return 0;
}
