/* Runs in the kernel, where that would tell its own events of a mapping. */
#include "record/bpf/relay_mappings.bpf.h"

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

int on_mapping(__u64 *arguments);
SEC("fentry/perf_event_mmap") int on_mapping(__u64 *arguments)
{
    const __u32 slot = DRAFT_AT_CALL;
    const struct relayed_mapping *record = bpf_map_lookup_elem(&drafts, &slot);
    if (record && is_followed(bpf_get_current_task_btf())) {
        describe_area((const void *)arguments[0], slot);
        tell_of_area(arguments, record);
    }
    return 0;
}
