/* Runs in the kernel, once a target has an interpreter: walks Python's frames at each sample. */
#include "record/bpf/python.bpf.h"

/* The kernel keeps its helpers that read memory for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* The roster's programs end in this one, for a sample that is wanted. */
int walk_at_sample(void *context);
SEC("perf_event") int walk_at_sample(void *context)
{
    python_tell(PYTHON_AT_SAMPLE);
    return 1;
}

/* A new process has its parent's interpreter. The recorder removes it when that ends. */
TRACEPOINT(task_newtask)
{
    const __u32 parent_pid = pid_of(bpf_get_current_task_btf()), pid = pid_of((void *)arguments[0]);
    const struct python_runtime *runtime = bpf_map_lookup_elem(&python_pids, &parent_pid);
    if (runtime && pid != parent_pid)
        bpf_map_update_elem(&python_pids, &pid, runtime, BPF_ANY);
    return 0;
}

TRACEPOINT(sched_process_exec)
{
    const __u32 pid = pid_of((void *)arguments[0]);
    bpf_map_delete_elem(&python_pids, &pid);
    return 0;
}
