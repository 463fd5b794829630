/*
 * Runs in the kernel, and sums the recorded threads' reads, writes and syncs by thread, call path
 * and target. Of the data it sees only how much there was.
 */
#include "record/bpf/python.bpf.h"
#include "record/bpf/roster.bpf.h"
#include "record/drops/kernel/calls.bpf.h"
#include "record/io/kernel/disks.bpf.h"
#include "record/io/kernel/stacks.bpf.h"
#include "record/io/kernel/targets.bpf.h"
#include "record/locks/kernel/registers.bpf.h"

/* The kernel keeps its helpers that read memory and write samples for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* These are the same on x86-64 and aarch64. */
#define O_DSYNC 010000
#define RWF_DSYNC_OR_SYNC 6
#define MSG_PEEK 2
#define MS_SYNC 4
#define SYNC_FILE_RANGE_WAITS 5
#define PROT_EXEC 4
#define MAP_ANONYMOUS 0x20
#define MAP_DENYWRITE 0x800
#define MESSAGE_LIMIT 1024
#define MMSGHDR_BYTES 64
#define MMSGHDR_LENGTH_OFFSET 56

#define NEAREST_WORDS 8
#define THOROUGH_PACE_NS 50000ULL
#define THOROUGH_BURST 2000

/*
 * The kernel lets go of a file only on the way back to the program, after the last tracepoint. So
 * these two outlive the call, even if another thread closes their descriptors.
 */
struct io_caller {
    __u64 file, source;
    __u64 began_ns; /* 0 outside a call */
    __u64 arguments[8];
    __u64 coarse_path, bytes, length_ns, end_ns; /* of the call that is ending */
    __u64 spent_until_ns;                        /* see coarse_path_of() */
    __u32 pid, tid;
    int kernel_tid; /* an exec may change it */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct io_caller);
} callers SEC(".maps");

/* NULL unless it is recorded. */
static __always_inline struct io_caller *caller_of(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    if (!rules || task->flags & PF_KTHREAD || !is_on_roster(task, rules))
        return 0;
    struct io_caller *caller =
        bpf_task_storage_get(&callers, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (caller && caller->kernel_tid != task->pid) {
        caller->kernel_tid = task->pid;
        caller->pid = pid_of(task);
        caller->tid = tid_of(task);
    }
    return caller && caller->pid && caller->pid != rules->own_pid ? caller : 0;
}

static __always_inline const struct io_call_rule *rule_of(__s64 syscall)
{
    barrier_var(syscall);
    if ((__u64)syscall >= IO_SYSCALL_LIMIT)
        return 0;
    const struct io_call_rule *rule = &control.rules[syscall];
    return rule->shape ? rule : 0;
}

static __always_inline __u64 argument(const struct io_caller *caller, __u8 index)
{
    __u64 slot = index;
    barrier_var(slot);
    return caller->arguments[slot % 8];
}

/* It also works at the end of a call. */
static __always_inline void read_call(struct io_caller *caller, struct task_struct *task,
                                      const struct io_call_rule *rule, const void *registers)
{
    caller->arguments[0] = first_argument_at_exit(registers);
    caller->arguments[1] = syscall_argument(registers, 1);
    caller->arguments[2] = syscall_argument(registers, 2);
    caller->arguments[3] = syscall_argument(registers, 3);
    caller->arguments[4] = syscall_argument(registers, 4);
    caller->arguments[5] = syscall_argument(registers, 5);
    caller->file = (__u64)file_of(task, argument(caller, rule->descriptor_argument));
    if (rule->shape == CALL_COPIES)
        caller->source = (__u64)file_of(task, argument(caller, rule->source_argument));
}

TRACEPOINT(sys_enter)
{
    const void *registers = (const void *)arguments[0];
    const struct io_call_rule *rule = rule_of(arguments[1]);
    struct task_struct *task = bpf_get_current_task_btf();
    const bool is_32_bit = user_state_of(registers).syscall == KERNEL_32_BIT_SYSCALL;
    struct io_caller *caller = rule || is_32_bit ? caller_of(task) : 0;
    if (!caller)
        return 0;
    if (is_32_bit || !rule) {
        control.bypassed[IO_BY_32_BIT_CALLS] = true;
        return 0;
    }
    if (rule->shape == CALL_BYPASSES)
        control.bypassed[rule->operation % 8] = true;
    read_call(caller, task, rule, registers);
    caller->began_ns = bpf_ktime_get_ns();
    return 0;
}

__noinline __u64 bytes_of_messages(__u64 headers, __u64 count);
__noinline __u64 bytes_of_messages(__u64 headers, __u64 count)
{
    __u64 bytes = 0;
    for (__u64 i = 0; i < count && i < MESSAGE_LIMIT; i++) {
        __u32 length = 0;
        bpf_probe_read_user(&length, sizeof(length),
                            (const void *)(headers + i * MMSGHDR_BYTES + MMSGHDR_LENGTH_OFFSET));
        bytes += length;
    }
    return bytes;
}

static __always_inline bool names_destination(struct destination *destination,
                                              const struct io_caller *caller, __u32 shape)
{
    struct {
        __u64 address;
        __u32 size;
    } name = {0};
    if (shape == CALL_SENDS_TO) {
        name.address = caller->arguments[4];
        name.size = caller->arguments[5];
    } else if (shape == CALL_SENDS_HEADER) {
        bpf_probe_read_user(&name, sizeof(name), (const void *)caller->arguments[1]);
    }
    return name.address &&
           read_destination(destination, (const void *)caller->file, name.address, name.size);
}

static __always_inline __u32 flags_of_file(const struct file *file, __u32 operation)
{
    const __u32 flags = BPF_CORE_READ(file, f_flags);
    return (operation == IO_WRITE && flags & O_DSYNC ? IO_SYNCHRONOUS : 0) |
           (operation != IO_SYNC && flags & control.direct_flag ? IO_DIRECT : 0);
}

/*
 * In an interpreter all calls have one path, so whatever else tells its callers apart is mixed in.
 * Sockets are left out of that, as they come and go by the thousand.
 */
static __always_inline __u64 path_of_call(const struct io_caller *caller,
                                          const struct io_sum_key *key, bool is_socket)
{
    return mix(mix(caller->coarse_path, is_socket ? 0 : key->target),
               key->size_class << 16 | key->flags << 8 | key->operation << 1 |
                   (caller->length_ns >= SLOW_CALL_NS));
}

/* The thread's ending call, for one of its files. True unless its sum had others already. */
static __noinline bool count(const struct io_caller *caller, __u64 file_address, __u32 shape,
                             struct io_sum_key *key)
{
    const struct file *file = (const void *)file_address;
    struct destination destination = {0};
    bool is_socket = false, is_addressed = false;
    if (file) {
        const struct inode *inode = BPF_CORE_READ(file, f_inode);
        const __u64 inode_number = BPF_CORE_READ(inode, i_ino);
        is_socket = (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFSOCK;
        key->target = is_socket ? socket_id(file, inode_number) : file_id(file, inode_number);
        key->flags =
            is_socket ? key->flags & IO_FAILED : key->flags | flags_of_file(file, key->operation);
        is_addressed = is_socket && !(key->flags & IO_FAILED) &&
                       names_destination(&destination, caller, shape);
        if (is_addressed)
            key->target = destination_id(key->target, &destination);
    }
    const struct io_amount amount = {caller->bytes, caller->end_ns, caller->length_ns,
                                     caller->length_ns >> (shape == CALL_COPIES)};
    if (key->operation != OPERATION_MAP) {
        key->path = path_of_call(caller, key, is_socket);
        key->ticket = draw_ticket(key->path, amount);
    }
    const struct lease lease = take_lease();
    struct io_sum *sum = sum_of(lease.generation, key);
    const bool is_first = !sum || !sum->calls;
    if (sum && is_first) {
        sum->pid = caller->pid;
        sum->coarse_path = caller->coarse_path;
        if (file && describe_target(lease.generation, key->target, file_address) && is_addressed)
            describe_destination(lease.generation, key->target, &destination);
    }
    if (sum)
        add_to_sum(sum, amount);
    end_lease(lease);
    return is_first;
}

/* Inside count() there would be no room on the stack for the walk of Python's frames. */
static __always_inline bool count_with_stack(void *context, const struct io_caller *caller,
                                             __u64 file_address, __u32 shape,
                                             struct io_sum_key *key)
{
    const bool has_new_sum = count(caller, file_address, shape, key);
    if (key->ticket) {
        python_tell(PYTHON_AT_TRACEPOINT);
        tell_stack(context, key->ticket, key->path, caller->coarse_path);
    }
    return has_new_sum;
}

/* The loader of libraries marks its mappings with MAP_DENYWRITE. */
static __always_inline bool maps_data(const struct io_caller *caller)
{
    return !(caller->arguments[2] & PROT_EXEC) &&
           !(caller->arguments[3] & (MAP_ANONYMOUS | MAP_DENYWRITE)) &&
           type_of((const void *)caller->file) == S_IFREG;
}

/* Fills in what the shape decides. False if the call does not count. */
static __always_inline bool interpret(struct io_caller *caller, const struct io_call_rule *rule,
                                      __s64 result, struct io_sum_key *key)
{
    const __u64 flags = argument(caller, rule->flags_argument);
    const struct file *file = (const void *)caller->file;
    const bool peeks = key->operation == IO_READ && flags & MSG_PEEK;
    caller->bytes = result > 0 ? result : 0;
    switch (rule->shape) {
    case CALL_FLAGGED:
        if (key->operation == IO_WRITE && flags & RWF_DSYNC_OR_SYNC)
            key->flags |= IO_SYNCHRONOUS;
        break;
    case CALL_BATCHED:
        caller->bytes = bytes_of_messages(caller->arguments[1], caller->bytes);
        __attribute__((fallthrough));
    case CALL_RECEIVES:
        caller->bytes = peeks ? 0 : caller->bytes;
        break;
    case CALL_EITHER_WAY:
        if (!(BPF_CORE_READ(file, f_mode) & FMODE_WRITE))
            key->operation = IO_READ;
        break;
    case CALL_SYNCS_ALL:
    case CALL_SYNCS_MAPPING:
        caller->file = 0;
        key->target = rule->shape == CALL_SYNCS_ALL ? TARGET_ID_ALL_FILES : TARGET_ID_MAPPED_FILES;
        return rule->shape == CALL_SYNCS_ALL || flags & MS_SYNC;
    case CALL_SYNCS_RANGE:
        return caller->file && flags & SYNC_FILE_RANGE_WAITS;
    case CALL_MAPS:
        caller->bytes = 0;
        return result > 0 && caller->file && maps_data(caller);
    case CALL_BYPASSES:
        return false;
    }
    return caller->file;
}

/* The return address of the C library's function, if the program called that itself. */
static __noinline __u32 hash_nearest_caller(__u64 stack_pointer, __u64 code_start, __u64 code_end)
{
    __u64 words[NEAREST_WORDS];
    bpf_probe_read_user(words, sizeof(words), (const void *)stack_pointer);
    return (__u32)mix(0, hash_code_words(0, words, NEAREST_WORDS, code_start, code_end));
}

/* A thread that makes calls in haste has less of its stack looked at, once it has spent a burst. */
static __always_inline __u64 coarse_path_of(struct io_caller *caller, struct task_struct *task,
                                            struct user_state user)
{
    const __u64 now_ns = caller->end_ns, start = task->mm->start_code, end = task->mm->end_code;
    const __u64 spent_ns = caller->spent_until_ns > now_ns ? caller->spent_until_ns : now_ns;
    const bool is_hasty = spent_ns > now_ns + THOROUGH_BURST * THOROUGH_PACE_NS;
    if (spent_ns < now_ns + 2 * THOROUGH_BURST * THOROUGH_PACE_NS)
        caller->spent_until_ns = spent_ns + THOROUGH_PACE_NS;
    const __u32 returns =
        is_hasty ? hash_nearest_caller(user.stack_pointer, start, end)
                 : hash_return_addresses(user.stack_pointer, start, end) ^ python_place();
    return mix(mix(mix((__u64)caller->tid << 32 | returns, user.pc), user.stack_pointer),
               user.syscall);
}

/* A call that was under way when the recording began counts from then. */
static __always_inline void time_call(struct io_caller *caller, __u64 began_ns, __u64 from_ns)
{
    const __u64 now_ns = bpf_ktime_get_ns();
    began_ns = began_ns > from_ns ? began_ns : from_ns;
    caller->end_ns = now_ns;
    caller->length_ns = now_ns > began_ns ? now_ns - began_ns : 0;
}

/* Being global, it is verified only once. */
__noinline int follow_socket(__u64 socket, __s32 call, __u32 pid);
__noinline int follow_socket(__u64 socket, __s32 call, __u32 pid)
{
    follow_port((const void *)socket, call, pid);
    return 0;
}

/* False if the call is known to be like one of a moment ago. */
static __always_inline bool end_call(__u64 *arguments, struct io_caller *caller,
                                     struct task_struct *task, const struct io_call_rule *rule,
                                     struct user_state user)
{
    const void *registers = (const void *)arguments[0];
    const __s64 result = arguments[1];
    const __u64 began_ns = caller->began_ns, from_ns = control.from_ns;
    const bool is_first = !caller->end_ns;
    time_call(caller, began_ns, from_ns);
    caller->began_ns = 0;
    if (!from_ns)
        return true;
    if (!began_ns) {
        read_call(caller, task, rule, registers);
        caller->length_ns = is_first && result >= 0 ? caller->length_ns : 0;
    }
    struct io_sum_key key = {
        .writer = caller->tid, .operation = rule->operation, .flags = result < 0 ? IO_FAILED : 0};
    if (!interpret(caller, rule, result, &key))
        return true;
    key.size_class = result < 0 || key.operation >= IO_SYNC ? 0 : size_class(caller->bytes);
    caller->coarse_path = coarse_path_of(caller, task, user);
    if (rule->shape == CALL_COPIES && caller->source) {
        struct io_sum_key source_key = key;
        source_key.operation = IO_READ;
        count_with_stack(arguments, caller, caller->source, CALL_COPIES, &source_key);
    }
    return count_with_stack(arguments, caller, caller->file, rule->shape, &key);
}

TRACEPOINT(sys_exit)
{
    const void *registers = (const void *)arguments[0];
    const struct user_state user = user_state_of(registers);
    const struct io_call_rule *rule = rule_of(user.syscall);
    struct task_struct *task = bpf_get_current_task_btf();
    struct io_caller *caller = rule ? caller_of(task) : 0;
    const bool is_news = caller && end_call(arguments, caller, task, rule, user);
    if (takes_port(user.syscall) || (is_news && sends(user.syscall)))
        follow_socket((__u64)socket_of_call(task, registers), user.syscall, target_pid(task));
    return 0;
}

TRACEPOINT(block_getrq)
{
    begin_request((const void *)arguments[0], caller_of(bpf_get_current_task_btf()));
    return 0;
}

TRACEPOINT(block_rq_complete)
{
    end_request((const void *)arguments[0], arguments[2]);
    return 0;
}
