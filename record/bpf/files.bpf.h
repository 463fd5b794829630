/* The kernel's open files, and their paths. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"
#include "record/bpf/walked_path.h"

#define PATH_STEP_LIMIT 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
    __u32 s_dev;
    unsigned long s_magic;
};

struct inode {
    __u16 i_mode;
    unsigned long i_ino;
    struct super_block *i_sb;
};

struct qstr {
    __u64 hash_len;
    const char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    void *mnt_ns;
};

struct path___kernel {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path___kernel f_path;
    struct inode *f_inode;
    unsigned int f_flags, f_mode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct backing_file {
    struct path___kernel user_path;
};

struct fs_struct {
    struct path___kernel root;
};

#pragma clang attribute pop

static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    const struct fdtable *table = task->files->fdt;
    struct file *file = 0;
    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), table->fd + descriptor);
    return file;
}

struct file_place {
    const struct mount *mount;
    const struct dentry *entry;
};

static __always_inline struct file_place place_of(const struct path___kernel *path)
{
    return (struct file_place){(const void *)BPF_CORE_READ(path, mnt) -
                                   bpf_core_field_offset(struct mount, mnt),
                               BPF_CORE_READ(path, dentry)};
}

/*
 * Goes up to `root`, or else to the root of the mount namespace. `names` has room for `limit_bytes`
 * and one more component.
 */
static __always_inline void walk_path(struct file_place place, struct file_place root,
                                      struct walked_path *walked, char *names,
                                      const __u32 limit_bytes)
{
    const struct mount *mount = place.mount;
    const struct dentry *entry = place.entry;
    for (int step = 0; step < PATH_STEP_LIMIT; step++) {
        if (entry == root.entry && mount == root.mount) {
            walked->is_whole = true;
            return;
        }
        if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount *above = BPF_CORE_READ(mount, mnt_parent);
            if (above == mount) {
                walked->is_whole = true;
                return;
            }
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = above;
            continue;
        }
        const __u32 used = *(volatile __u32 *)&walked->name_bytes;
        if (used >= limit_bytes)
            return;
        const long size = bpf_probe_read_kernel_str(names + used, PATH_COMPONENT_BYTES,
                                                    BPF_CORE_READ(entry, d_name.name));
        if (size < 0)
            return;
        walked->name_bytes += size;
        const struct dentry *parent = BPF_CORE_READ(entry, d_parent);
        if (parent == entry)
            return;
        entry = parent;
    }
}
