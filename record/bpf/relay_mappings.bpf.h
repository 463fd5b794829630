/* Writes the record of a mapping that the running task has made. */
#pragma once

#include "record/bpf/files.bpf.h"
#include "record/bpf/relay_output.bpf.h"

#define PROT_EXEC 0x4
#define MAP_SHARED 0x1
#define VM_EXEC 0x4
#define VM_MAYSHARE 0x80
#define KERNEL_MINOR_BITS 20

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
    struct file *vm_file;
    const void *vm_ops;
    void *vm_private_data;
};

struct vm_special_mapping {
    const char *name;
};

#pragma clang attribute pop

/* One program may preempt another, but never itself. */
enum draft_slot {
    DRAFT_AT_EXEC,
    DRAFT_AT_CALL,
    DRAFT_AT_UNLOCK,
    DRAFT_SLOT_COUNT
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, DRAFT_SLOT_COUNT);
    __type(key, __u32);
    __type(value, struct relayed_mapping);
} drafts SEC(".maps");

/* Since Linux 6.7 overlayfs maps the file beneath, from a mount that no namespace has. */
static __always_inline bool is_beneath_overlay(const struct mount *mount,
                                               const struct dentry *entry)
{
    return bpf_core_field_exists(struct backing_file, user_path) &&
           (long)BPF_CORE_READ(mount, mnt_ns) == -EINVAL && BPF_CORE_READ(entry, d_parent) != entry;
}

/* As /proc/PID/maps would to the process itself. Being global, it is verified only once. */
__noinline int describe_file(__u32 slot, __u64 file_address);
__noinline int describe_file(__u32 slot, __u64 file_address)
{
    struct relayed_mapping *record = bpf_map_lookup_elem(&drafts, &slot);
    if (!record)
        return 0;
    const struct file *file = (const void *)file_address;
    struct file_place place = place_of(&file->f_path);
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    if (is_beneath_overlay(place.mount, place.entry)) {
        const struct path___kernel *path = &((const struct backing_file *)file)->user_path;
        place = place_of(path);
        inode = BPF_CORE_READ(path, dentry, d_inode);
    }
    const __u32 device = BPF_CORE_READ(inode, i_sb, s_dev);
    record->device_major = device >> KERNEL_MINOR_BITS;
    record->device_minor = device & ((1 << KERNEL_MINOR_BITS) - 1);
    record->inode = BPF_CORE_READ(inode, i_ino);
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct fs_struct *file_system = BPF_CORE_READ(task, fs);
    walk_path(place, place_of(&file_system->root), &record->path, record->names,
              RELAYED_PATH_BYTES);
    return 0;
}

/* The record of anonymous code, so far. */
static __always_inline void begin_record(struct relayed_mapping *record, __u64 start, __u64 size)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __builtin_memset(record, 0, offsetof(struct relayed_mapping, names));
    record->header.type = PERF_RECORD_MMAP2;
    record->pid = pid_of(task);
    record->tid = tid_of(task);
    record->start = start;
    record->size = size;
    record->protection = PROT_EXEC;
    __builtin_memcpy(record->names, "//anon", sizeof("//anon"));
}

/* Under the lock on the process's mappings, which keeps the file. */
static __always_inline void describe_area(const struct vm_area_struct *area, __u32 slot)
{
    struct relayed_mapping *record = bpf_map_lookup_elem(&drafts, &slot);
    const struct relay_state *state = only_entry(&relay_state);
    if (!record || !state)
        return;
    const __u64 start = BPF_CORE_READ(area, vm_start), flags = BPF_CORE_READ(area, vm_flags);
    begin_record(record, start, BPF_CORE_READ(area, vm_end) - start);
    if (!(flags & VM_EXEC)) {
        record->protection = 0;
        return;
    }
    record->file_offset = BPF_CORE_READ(area, vm_pgoff) * state->page_bytes;
    record->flags = flags & VM_MAYSHARE ? MAP_SHARED : 0;
    const __u64 file = (__u64)BPF_CORE_READ(area, vm_file);
    const struct vm_special_mapping *special = BPF_CORE_READ(area, vm_private_data);
    if (file)
        describe_file(slot, file);
    else if (BPF_CORE_READ(area, vm_ops))
        bpf_probe_read_kernel_str(record->names, RELAYED_NAME_BYTES, BPF_CORE_READ(special, name));
}

/* Unless it has no code. */
static __always_inline void tell_of_area(void *context, const struct relayed_mapping *record)
{
    __u64 size =
        offsetof(struct relayed_mapping, names) + (record->path.name_bytes ?: RELAYED_NAME_BYTES);
    barrier_var(size);
    if (record->protection && size <= sizeof(*record))
        relay(context, record, size);
}
