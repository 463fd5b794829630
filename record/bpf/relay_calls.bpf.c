/*
 * Runs in kernels that refuse relay_probe.bpf.c. No tracepoint tells of a mapping, so this looks up
 * what an exec has loaded, and what each call that asks for executable memory has made, before the
 * thread can run any of it. That slows every call, so while the targets make no new code a lookout
 * stands in, which runs less often and sees less.
 */
#include "record/bpf/registers.bpf.h"
#include "record/bpf/relay_mappings.bpf.h"

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define SHM_EXEC 0x8000
#define AREAS_OF_RANGE_LIMIT 8
#define CALLS_BETWEEN_LOOKS 251

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} calls_since_look SEC(".maps");

static long describe_found(struct task_struct *task, struct vm_area_struct *area, void *slot)
{
    describe_area(area, *(const __u32 *)slot);
    return 0;
}

static __always_inline void tell_of_unseen(void *context)
{
    const struct perf_event_header unseen = {RELAYED_UNSEEN_MAPPING};
    relay(context, &unseen, sizeof(unseen));
}

/* The look-up does not wait for the lock, so it fails while another thread changes a mapping. */
static __noinline void tell_of_range(void *context, __u32 slot, __u64 start, __u64 end)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct relayed_mapping *record = bpf_map_lookup_elem(&drafts, &slot);
    for (int i = 0; record && i < AREAS_OF_RANGE_LIMIT; i++) {
        if (bpf_find_vma(task, start, describe_found, &slot, 0) != 0)
            break;
        tell_of_area(context, record);
        start = record->start + record->size;
        if (start >= end)
            return;
    }
    tell_of_unseen(context);
}

/* The arguments of an mmap say all, so it needs no lock. */
static __always_inline void tell_of_mmap(void *context, __u32 slot, const void *registers,
                                         __u64 start)
{
    struct relayed_mapping *record = bpf_map_lookup_elem(&drafts, &slot);
    const struct relay_state *state = only_entry(&relay_state);
    if (!record || !state)
        return;
    const __u64 page_mask = state->page_bytes - 1, flags = syscall_argument(registers, 3);
    begin_record(record, start, (syscall_argument(registers, 1) + page_mask) & ~page_mask);
    record->flags = flags & MAP_SHARED;
    if (!(flags & MAP_ANONYMOUS)) {
        record->file_offset = syscall_argument(registers, 5);
        describe_file(slot,
                      (__u64)file_of(bpf_get_current_task_btf(), syscall_argument(registers, 4)));
    }
    tell_of_area(context, record);
}

/* The program, its interpreter and the vDSO. */
TRACEPOINT(sched_process_exec)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct relay_state *state = only_entry(&relay_state);
    if (!state || !is_followed(task))
        return 0;
    __sync_fetch_and_add(&state->code_changes, 1);
    const void *registers = (const void *)bpf_task_pt_regs(task);
    const __u64 entry = on_x86_64() ? opaque(((const struct pt_regs___x86_64 *)registers)->ip)
                                    : ((const struct pt_regs___aarch64 *)registers)->pc;
    const __u64 start = BPF_CORE_READ(task, mm, start_code),
                end = BPF_CORE_READ(task, mm, end_code);
    const __u64 vdso = (__u64)BPF_CORE_READ(task, mm, context.vdso);
    tell_of_range(arguments, DRAFT_AT_EXEC, start, end);
    if (entry < start || entry >= end)
        tell_of_range(arguments, DRAFT_AT_EXEC, entry, entry);
    if (vdso)
        tell_of_range(arguments, DRAFT_AT_EXEC, vdso, vdso);
    return 0;
}

enum mapping_call {
    CALL_OTHER,
    CALL_MAPS,
    CALL_ATTACHES, /* shmat */
    CALL_PROTECTS,
};

static __always_inline enum mapping_call call_of(const void *registers)
{
    const bool x86 = on_x86_64();
    const __s32 number = x86 ? (__s32)opaque(((const struct pt_regs___x86_64 *)registers)->orig_ax)
                             : ((const struct pt_regs___aarch64 *)registers)->syscallno;
    if (runs_32_bit_code(registers))
        return number == 192                                  ? CALL_MAPS
               : number == 125 || number == (x86 ? 380 : 394) ? CALL_PROTECTS
                                                              : CALL_OTHER;
    if (number == (x86 ? 9 : 222))
        return CALL_MAPS;
    if (number == (x86 ? 30 : 196))
        return CALL_ATTACHES;
    return number == (x86 ? 10 : 226) || number == (x86 ? 329 : 288) ? CALL_PROTECTS : CALL_OTHER;
}

static __always_inline bool asks_for_code(const void *registers, enum mapping_call call)
{
    return call != CALL_OTHER &&
           syscall_argument(registers, 2) & (call == CALL_ATTACHES ? SHM_EXEC : PROT_EXEC);
}

/*
 * The thread still has the lock, so the mapping cannot be looked up. The dynamic loader says where
 * it wants its own, and such a call is taken to have worked. The arguments are those of Linux 6.14.
 */
int look_out(__u64 *arguments);
SEC("tp_btf/mmap_lock_released") int look_out(__u64 *arguments)
{
    const bool has_written = arguments[1];
    if (!has_written)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const void *registers = (const void *)bpf_task_pt_regs(task);
    const enum mapping_call call = call_of(registers);
    struct relay_state *state = only_entry(&relay_state);
    if (!state || !asks_for_code(registers, call) || !is_followed(task))
        return 0;
    /* With its result in use, this is a full barrier. relay.c counts on that. */
    __u32 earlier = __sync_fetch_and_add(&state->code_changes, 1);
    barrier_var(earlier);
    if (state->watches_calls)
        return 0;
    if (call == CALL_MAPS && !runs_32_bit_code(registers) &&
        syscall_argument(registers, 3) & MAP_FIXED)
        tell_of_mmap(arguments, DRAFT_AT_UNLOCK, registers, first_argument_at_exit(registers));
    else
        tell_of_unseen(arguments);
    return 0;
}

/* Asking whose each call is would cost more than all the rest. */
static __always_inline void count_call(void)
{
    __u32 *count = only_entry(&calls_since_look);
    if (!count || ++*count < CALLS_BETWEEN_LOOKS)
        return;
    *count = 0;
    struct relay_state *state = only_entry(&relay_state);
    if (state && state->is_counting && is_followed(bpf_get_current_task_btf()))
        __sync_fetch_and_add(&state->sums[RELAY_WATCHED_CALLS], CALLS_BETWEEN_LOOKS);
}

/* It runs after every call on the machine, so the cheapest test comes first. */
int watch_call(__u64 *arguments);
SEC("tp_btf/sys_exit") int watch_call(__u64 *arguments)
{
    const void *registers = (const void *)arguments[0];
    count_call();
    const enum mapping_call call = call_of(registers);
    const __u64 result = arguments[1];
    if (!asks_for_code(registers, call) || (__s64)result < 0 ||
        !is_followed(bpf_get_current_task_btf()))
        return 0;
    if (call == CALL_MAPS && !runs_32_bit_code(registers)) {
        tell_of_mmap(arguments, DRAFT_AT_CALL, registers, result);
        return 0;
    }
    if (call != CALL_PROTECTS) {
        tell_of_range(arguments, DRAFT_AT_CALL, result, result);
        return 0;
    }
    const struct pt_regs___x86_64 *x86 = registers;
    const bool is_i386 = on_x86_64() && runs_32_bit_code(registers);
    const __u64 start = is_i386 ? (__u32)opaque(x86->bx) : first_argument_at_exit(registers);
    const __u64 size = is_i386 ? (__u32)opaque(x86->cx) : syscall_argument(registers, 1);
    if (size)
        tell_of_range(arguments, DRAFT_AT_CALL, start, start + size);
    return 0;
}
