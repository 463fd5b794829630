/*
 * What a call reads or writes. It is found through the descriptor at every call, so nothing need be
 * known of how that was opened, duplicated or closed.
 */
#pragma once

#include "record/bpf/call_path.bpf.h"
#include "record/io/kernel/sums.bpf.h"

#define UNIX_NAME_BYTES 108

static __always_inline __u16 type_of(const struct file *file)
{
    return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

static __always_inline const struct socket___io *socket_of(const struct file *file)
{
    return BPF_CORE_READ(file, private_data);
}

/* A socket may be connected more than once. Its addresses and ports lie together, and come first.
 */
static __always_inline __u64 socket_id(const struct file *file, __u64 inode_number)
{
    const struct sock_common___io *sock = BPF_CORE_READ(socket_of(file), sk);
    __u64 ends[2];
    bpf_core_read(ends, sizeof(ends), &sock->skc_daddr);
    return mix(mix(mix(S_IFSOCK, inode_number), ends[0]), ends[1]);
}

/* The hash of a name covers its directory, and changes when the file is renamed. */
static __always_inline __u64 file_id(const struct file *file, __u64 inode_number)
{
    const struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    return mix(mix(mix((__u64)BPF_CORE_READ(file, f_path.mnt), inode_number), (__u64)entry),
               BPF_CORE_READ(entry, d_name.hash_len));
}

/* A server's end has the name, and its clients' ends have none. */
static __always_inline void describe_unix_socket(struct io_description *description,
                                                 const struct unix_sock *sock)
{
    if (!bpf_core_type_exists(struct unix_sock))
        return;
    const struct unix_sock *peer = BPF_CORE_READ(sock, peer);
    const struct unix_address *address = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(sock, addr);
    __u64 size = (__u64)BPF_CORE_READ(address, len) - sizeof(__u16);
    barrier_var(size);
    if (size <= UNIX_NAME_BYTES &&
        !bpf_probe_read_kernel(description->name, size,
                               (const void *)address + bpf_core_field_offset(address->name) +
                                   sizeof(__u16)))
        description->path.name_bytes = size;
}

static __always_inline void describe_socket(struct io_description *description,
                                            const struct socket___io *socket)
{
    const struct sock_common___io *sock = BPF_CORE_READ(socket, sk);
    description->type = BPF_CORE_READ(socket, type);
    description->family = BPF_CORE_READ(sock, skc_family);
    if (description->family == AF_UNIX) {
        describe_unix_socket(description, (const void *)sock);
        return;
    }
    if (description->family == AF_INET) {
        bpf_core_read(description->local.bytes, sizeof(__u32), &sock->skc_rcv_saddr);
        bpf_core_read(description->peer.bytes, sizeof(__u32), &sock->skc_daddr);
    } else if (description->family == AF_INET6 && bpf_core_field_exists(sock->skc_v6_daddr)) {
        bpf_core_read(description->local.bytes, 16, &sock->skc_v6_rcv_saddr);
        bpf_core_read(description->peer.bytes, 16, &sock->skc_v6_daddr);
    } else {
        return;
    }
    description->local.port = BPF_CORE_READ((const struct inet_sock___io *)sock, inet_sport);
    description->peer.port = BPF_CORE_READ(sock, skc_dport);
}

/* Being global, it is verified only once. */
__noinline int describe_target(__u32 generation, __u64 target, __u64 file_address);
__noinline int describe_target(__u32 generation, __u64 target, __u64 file_address)
{
    const struct file *file = (const void *)file_address;
    struct io_description *description = new_description(generation, target);
    if (!description)
        return false;
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    description->inode = BPF_CORE_READ(inode, i_ino);
    description->device = BPF_CORE_READ(inode, i_sb, s_dev);
    description->file_system = BPF_CORE_READ(inode, i_sb, s_magic);
    description->mode = BPF_CORE_READ(inode, i_mode) | 1;
    if ((description->mode & S_IFMT) == S_IFSOCK)
        describe_socket(description, socket_of(file));
    else
        walk_path(place_of(&file->f_path), (struct file_place){0}, &description->path,
                  description->name, IO_NAME_BYTES);
    return true;
}

/* A struct sockaddr_in or sockaddr_in6, as far as its address. */
struct destination {
    __u16 family, port;
    __u32 version_4;
    __u64 version_6[2];
};

/* Where a datagram was sent, if the call said so. The kernel has accepted that address. */
static __always_inline bool read_destination(struct destination *destination,
                                             const struct file *file, __u64 address, __u32 size)
{
    const struct sock_common___io *sock = BPF_CORE_READ(socket_of(file), sk);
    const __u16 domain = BPF_CORE_READ(sock, skc_family);
    if (BPF_CORE_READ(socket_of(file), type) != SOCK_DGRAM)
        return false;
    if (domain == AF_INET && size >= 8)
        bpf_probe_read_user(destination, 8, (const void *)address);
    else if (domain == AF_INET6 && size >= sizeof(*destination))
        bpf_probe_read_user(destination, sizeof(*destination), (const void *)address);
    return destination->family && destination->family == domain;
}

static __always_inline __u64 destination_id(__u64 target, const struct destination *destination)
{
    return mix(mix(mix(target, (__u64)destination->version_4 << 16 | destination->port),
                   destination->version_6[0]),
               destination->version_6[1]);
}

static __always_inline void describe_destination(__u32 generation, __u64 target,
                                                 const struct destination *destination)
{
    struct io_description *description =
        bpf_map_lookup_elem(generation & 1 ? (void *)&odd_targets : (void *)&even_targets, &target);
    if (!description)
        return;
    description->peer.port = destination->port;
    if (destination->family == AF_INET)
        __builtin_memcpy(description->peer.bytes, &destination->version_4, 4);
    else
        __builtin_memcpy(description->peer.bytes, destination->version_6, 16);
}
